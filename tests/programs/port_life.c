/* Scenarios for the ports. It uses nothing that musl lacks. */
#include "workload.h"

#include <furrow/crash.h>
#include <limits.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
	TICKS = 2000
};

FURROW_EVENT(test, sizes, FURROW_INT(char, first), FURROW_INT(int64_t, wide),
	     FURROW_INT(long, word), FURROW_FLOAT(double, real), FURROW_POINTER(pointer),
	     FURROW_SEQUENCE(long, words), FURROW_STRING(text));

static volatile sig_atomic_t interruptions;

static void *write_ticks(void *writer)
{
	ticks((long)writer, TICKS);
	return NULL;
}

static void on_alarm(int number)
{
	(void)number;
	tick(9, interruptions++);
}

static void live(void)
{
	const pthread_t threads[] = { start_thread(write_ticks, 0), start_thread(write_ticks, 1) };
	struct itimerval often = { { 0, 200 }, { 0, 200 } };
	int status;

	if (!fork()) {
		ticks(2, TICKS);
		exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	CHECK(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));

	uint64_t seq = 0;
	signal(SIGALRM, on_alarm);
	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
	while (interruptions < 5 && seq < 10 * TICKS)
		tick(3, seq++);
	while (interruptions < 5)
		pause();
	signal(SIGALRM, SIG_IGN);
	printf("%" PRIu64 " %d\n", seq, interruptions);
}

static __attribute__((noinline)) void inner(int64_t wide)
{
	const long words[] = { LONG_MIN, -1 };

	FURROW_TRACE(test, sizes, 1, wide, LONG_MIN, 0.5, (void *)-16L, words, 2, "text");
	__asm__ volatile("");
}

static __attribute__((noinline)) void outer(void)
{
	inner(1);
	inner(INT64_MIN);
	printf("%lu\n", (unsigned long)pthread_self());
}

static __attribute__((noinline)) void fault(void)
{
	static int *volatile nowhere;

	*nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

static __attribute__((noinline)) void *doomed(void *unused)
{
	tick(0, 41);
	fault();
	__asm__ volatile("");
	return unused;
}

static void crash(void)
{
	CHECK(!furrow_crash_install(NULL));
	pthread_join(start_thread(doomed, 0), NULL);
}

static void obey(void)
{
	serve(0);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "live", live }, { "sizes", outer }, { "crash", crash }, { "serve", obey }, { 0 },
	};

	return play(scenarios, argc, argv);
}
