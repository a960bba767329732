/* usage: scale_crowd SCENARIO COUNT */
#include "workload.h"

#include <signal.h>
#include <sys/wait.h>

enum {
	TICKS_EACH = 5,
	AT_ONCE = 4,
};

static long count;
static pthread_barrier_t all_here;

static void reap(void)
{
	int status;

	CHECK(wait(&status) > 0);
	CHECK(!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
}

/* Says "ready" when all its children are alive. They write when the input ends. */
static void processes(void)
{
	int born[2];
	char byte = 0;

	CHECK(!pipe(born));
	for (long i = 0; i < count; i++) {
		const pid_t child = fork();

		CHECK(child >= 0);
		if (!child) {
			CHECK(write(born[1], &byte, 1) == 1 && !read(STDIN_FILENO, &byte, 1));
			ticks(i, TICKS_EACH);
			_exit(0);
		}
		CHECK(read(born[0], &byte, 1) == 1);
	}
	say_ready();
	for (long i = 0; i < count; i++)
		reap();
}

static void *write_among_all(void *index)
{
	tick((long)index, 0);
	pthread_barrier_wait(&all_here);
	for (int seq = 1; seq < TICKS_EACH; seq++)
		tick((long)index, seq);
	return NULL;
}

static void threads(void)
{
	pthread_t *all = calloc(count, sizeof(*all));

	CHECK(all && !pthread_barrier_init(&all_here, NULL, count));
	for (long i = 0; i < count; i++)
		all[i] = start_thread(write_among_all, i);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_join(all[i], NULL));
	free(all);
}

/* Class N is many:eN, with one field, fN, that holds N. Writes each once when the input ends. */
static void classes(void)
{
	static struct {
		struct furrow_event event;
		struct furrow_field fields[2];
		char name[32], field_name[32];
	} * all;
	static struct furrow_event **table;

	all = calloc(count, sizeof(*all));
	table = calloc(count, sizeof(struct furrow_event *));
	CHECK(all && table);
	for (long i = 0; i < count; i++) {
		snprintf(all[i].name, sizeof(all[i].name), "many:e%ld", i);
		snprintf(all[i].field_name, sizeof(all[i].field_name), "f%ld", i);
		all[i].fields[0] = (struct furrow_field){ .name = all[i].field_name, .size = 8 };
		all[i].event = (struct furrow_event){ .name = all[i].name,
						      .fields = all[i].fields,
						      .level = FURROW_INFO };
		table[i] = &all[i].event;
	}
	furrow_register(FURROW_ABI_VERSION, table, table + count);
	say_ready();
	CHECK(getchar() == EOF);
	for (long i = 0; i < count; i++)
		furrow_emit_words(table[i], NULL, i, 0, 0, 0);
	furrow_unregister(table);
}

/* Each child writes one tick. A third of them exit, a third skip the handlers, a third are killed.
 */
static void churn(void)
{
	for (long i = 0; i < count + AT_ONCE; i++) {
		if (i >= AT_ONCE)
			reap();
		if (i >= count)
			continue;

		const pid_t child = fork();
		CHECK(child >= 0);
		if (child)
			continue;
		tick(i, 0);
		if (i % 3 == 0)
			exit(0);
		if (i % 3 == 1)
			raise(SIGKILL);
		_exit(0);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "processes", processes }, { "threads", threads }, { "classes", classes },
		{ "churn", churn },	    { NULL, NULL },
	};

	CHECK(argc == 3);
	count = number(argv[2]);
	return play(scenarios, 2, argv);
}
