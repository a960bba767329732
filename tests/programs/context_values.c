/* Each scenario writes events that carry the values which their contexts should have. */
#include "workload.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/wait.h>

FURROW_EVENT(test, ids, FURROW_INT(int, pid), FURROW_INT(int, tid), FURROW_INT(uint64_t, thread),
	     FURROW_INT(int, cpu));
FURROW_EVENT(test, step, FURROW_INT(int, step), FURROW_INT(uint64_t, uts));

static void *say_ids(void *unused)
{
	const int cpu = sched_getcpu();

	pin(cpu);
	FURROW_TRACE(test, ids, getpid(), gettid(), (uint64_t)pthread_self(), cpu);
	FURROW_TRACE(test, text, gettid(), "words");
	return unused;
}

static void wait_for(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && !status);
}

static void ids(void)
{
	say_ids(NULL);
	CHECK(!pthread_join(start_thread(say_ids, 0), NULL));

	const pid_t child = fork();
	if (!child) {
		say_ids(NULL);
		_exit(0);
	}
	wait_for(child);
}

static void say_step(int step)
{
	struct stat uts;

	CHECK(!stat("/proc/thread-self/ns/uts", &uts));
	FURROW_TRACE(test, step, step, uts.st_ino);
}

static void changes(void)
{
	say_step(0);
	if (unshare(CLONE_NEWUTS))
		_exit(77);
	say_step(1);
	CHECK(!setresgid(11, 12, 13) && !setresuid(21, 22, 23));
	say_step(2);
	_exit(0);
}

static void touch_pages(size_t count)
{
	const size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	CHECK(memory != MAP_FAILED);
	madvise(memory, count * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		((volatile char *)memory)[i * page] = 1;
}

/* Returns how many counters are open, and the number of one. */
static int open_counters(int *one)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	CHECK(folder);
	for (struct dirent *entry; (entry = readdir(folder));) {
		char link[64] = "";

		if (readlinkat(dirfd(folder), entry->d_name, link, sizeof(link) - 1) > 0 &&
		    strstr(link, "perf_event")) {
			*one = number(entry->d_name);
			count++;
		}
	}
	closedir(folder);
	return count;
}

static void reuse(void)
{
	int counter, ends[2];
	char bytes[16];

	tick(0, 0);
	touch_pages(100);
	tick(0, 1);
	CHECK(open_counters(&counter) == 1);
	CHECK(!close_range(3, ~0U, 0) && !pipe2(ends, O_NONBLOCK) && ends[0] == 3);
	CHECK(dup2(ends[0], counter) == counter && write(ends[1], "12345678", 8) == 8);
	errno = EDOM;
	tick(0, 2);
	CHECK(errno == EDOM);
	touch_pages(100);
	tick(0, 3);
	CHECK(read(counter, bytes, sizeof(bytes)) == 8 && dup(0) == 5);
}

static void *tick_once(void *argument)
{
	tick((uint32_t)(long)argument, 0);
	return NULL;
}

static void threads(void)
{
	int counter;

	for (long i = 1; i <= 50; i++)
		CHECK(!pthread_join(start_thread(tick_once, i), NULL));
	CHECK(open_counters(&counter) == 0);
	tick(0, 0);

	const pid_t child = fork();
	if (!child) {
		CHECK(open_counters(&counter) == 0);
		tick(51, 0);
		CHECK(open_counters(&counter) == 1);
		_exit(0);
	}
	wait_for(child);
}

/* The parent says when it is ready and takes orders; at their end it forks a child that ticks. */
static void family(void)
{
	serve(0);

	const pid_t child = fork();
	if (!child) {
		FILE *maps = fopen("/proc/self/maps", "r");

		ticks(1, 3);
		for (char line[512]; fgets(line, sizeof(line), maps);)
			if (strstr(line, "/sessions/") && !strstr(line, "/gate"))
				dprintf(STDOUT_FILENO, "%s", line);
		_exit(0);
	}
	wait_for(child);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "ids", ids },		{ "changes", changes }, { "reuse", reuse },
		{ "threads", threads }, { "family", family },	{ 0 },
	};

	return play(scenarios, argc, argv);
}
