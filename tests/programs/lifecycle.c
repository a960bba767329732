/* usage: lifecycle SCENARIO. Ways in which processes and threads begin, change and end. */
#include "workload.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static atomic_bool ending;
static volatile uint64_t *progress;
static bool trace_in_destructor;

static void reap(pid_t child)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	CHECK(status == 0);
}

/* The parent traces first, so that the child inherits whatever ids were cached. */
static void fork_and_serve(void)
{
	tick(0, 0);
	pid_t child = fork();
	if (!child) {
		serve(1);
		exit(0);
	}
	reap(child);
	tick(0, 1);
}

static void *write_slowly(void *writer)
{
	for (uint64_t seq = 0; !ending; seq++) {
		tick((long)writer, seq);
		if (progress)
			progress[(long)writer] = seq + 1;
		if (seq % 16 == 15)
			usleep(100);
	}
	return NULL;
}

static void fork_often(void)
{
	pthread_t thread = start_thread(write_slowly, 0);

	for (int writer = 1; writer <= 50; writer++) {
		pid_t child = fork();
		if (!child) {
			ticks(writer, 10);
			_exit(0);
		}
		reap(child);
	}
	ending = true;
	CHECK(!pthread_join(thread, NULL));
}

/* No fork handler runs. */
static void raw_clone(void)
{
	tick(0, 0);
	pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!child) {
		ticks(1, 100);
		_exit(0);
	}
	reap(child);
	tick(0, 1);
	printf("%d %d\n", getpid(), child);
}

static void leave_parent(void)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (child)
		_exit(0);
}

static void daemonise(void)
{
	tick(0, 0);
	leave_parent();
	CHECK(setsid() > 0);
	leave_parent();
	CHECK(!chdir("/"));
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	serve(1);
	puts("finished");
}

static void *serve_in_thread(void *writer)
{
	serve((long)writer);
	return NULL;
}

static void say_goodbye(void)
{
	puts("from atexit");
}

static void main_exits_last(void)
{
	CHECK(!atexit(say_goodbye));
	puts("buffered");
	ticks(0, 100);
	pthread_exit(NULL);
}

static void main_exits_first(void)
{
	CHECK(!atexit(say_goodbye));
	puts("buffered");
	CHECK(!pthread_detach(start_thread(serve_in_thread, 0)));
	pthread_exit(NULL);
}

static void trace_at_exit(void)
{
	tick(10, 0);
}

__attribute__((destructor)) static void destructor(void)
{
	if (!trace_in_destructor)
		return;
	tick(10, 1);
	/* Keeps the process in exit() until the threads have written some more. */
	for (uint64_t before = progress[0]; progress[0] < before + 64;)
		usleep(100);
}

static void exit_under_threads(void)
{
	progress = map_shared("progress");
	trace_in_destructor = true;
	CHECK(!atexit(trace_at_exit));
	for (long writer = 0; writer < 3; writer++)
		CHECK(!pthread_detach(start_thread(write_slowly, writer)));
	while (!progress[0] || !progress[1] || !progress[2])
		usleep(100);
}

static pthread_key_t key;

static void trace_as_thread_ends(void *writer)
{
	FURROW_TRACE(test, text, (long)writer, "ends");
}

static void *live_briefly(void *writer)
{
	CHECK(!pthread_setspecific(key, writer));
	FURROW_TRACE(test, text, (long)writer, "begins");
	return NULL;
}

/* For each number on the input, runs that many threads, one after another. */
static void short_threads(void)
{
	long writer = 0;
	char line[32];

	FURROW_TRACE(test, text, 0,
		     "main"); /* So that any key of the tracer's comes before ours. */
	CHECK(!pthread_key_create(&key, trace_as_thread_ends));
	say_ready();
	while (fgets(line, sizeof(line), stdin)) {
		for (long left = number(line); left > 0; left--)
			CHECK(!pthread_join(start_thread(live_briefly, ++writer), NULL));
		CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
	}
}

/* The leak checker of a sanitized build cannot inspect a process that has changed its user. */
static void drop_privileges(void)
{
	ticks(0, 100);
	CHECK(!setgid(61234) && !setuid(61234));
	serve(1);
	_exit(0);
}

static void report_user(void)
{
	ticks(0, 100);
	dprintf(STDOUT_FILENO, "%u\n", geteuid());
	_exit(0);
}

static void new_user_namespace(void)
{
	ticks(0, 100);
	CHECK(!unshare(CLONE_NEWUSER));
	ticks(1, 100);
	_exit(0);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "fork", fork_and_serve },
		{ "fork-often", fork_often },
		{ "clone", raw_clone },
		{ "daemonise", daemonise },
		{ "main-exits-last", main_exits_last },
		{ "main-exits-first", main_exits_first },
		{ "exit-under-threads", exit_under_threads },
		{ "short-threads", short_threads },
		{ "drop-privileges", drop_privileges },
		{ "report-user", report_user },
		{ "unshare", new_user_namespace },
		{ NULL, NULL },
	};

	return play(scenarios, argc, argv);
}
