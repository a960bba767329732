/*
 * usage: workload ints|text|clock THREADS ROUNDS CALLS
 *        workload each|each-empty THREADS ROUNDS CALLS
 *        workload pace THREADS MILLISECONDS RATE
 *
 * Each thread prints, in the first form, the nanoseconds of CPU that one call took in each round.
 * In the second it times single calls, or no call, and prints each round's median, 99th and 99.9th
 * percentile. In the third it makes RATE calls a second, or with 0 as many as it can, and prints
 * how many it made and in how many seconds.
 *
 * With -DLTTNG_API the calls are LTTng tracepoints, and else furrow's own.
 */
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"

#ifdef LTTNG_API
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_events.h"
#define TRACE lttng_ust_tracepoint
#else
#include <furrow.h>
FURROW_EVENT(bench, ints, FURROW_INT(uint64_t, key), FURROW_INT(uint64_t, value));
FURROW_EVENT(bench, text, FURROW_INT(int, id), FURROW_STRING(message));
#define TRACE FURROW_TRACE
#endif

enum {
	MAX_THREADS = 4096,
	PAUSE_US = 5000, /* Between rounds, to let the daemon catch up. */
	BURST = 4096,
};

static __attribute__((noinline)) void ints(long calls)
{
	for (long i = 0; i < calls; i++)
		TRACE(bench, ints, i, -i);
}

static __attribute__((noinline)) void text(long calls)
{
	/* Volatile, so that its length is not known when this is compiled. */
	const char *volatile message = "user 4711 opened /etc/app.conf.";

	for (long i = 0; i < calls; i++)
		TRACE(bench, text, i, message);
}

/* The least that an event can cost if it is never to be stamped before its cause. */
static __attribute__((noinline)) void read_clock(long calls)
{
	for (long i = 0; i < calls; i++)
		fenced_ticks();
}

struct job {
	const char *name;
	void (*run)(const struct job *job, long length, long amount);
	void (*work)(long calls);
};

static void time_rounds(const struct job *job, long rounds, long calls)
{
	while (rounds-- > 0) {
		const int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		job->work(calls);
		printf("%f\n", (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (double)calls);
		usleep(PAUSE_US);
	}
}

static int ascending(const void *left, const void *right)
{
	const uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;

	return (first > second) - (first < second);
}

static void time_each(const struct job *job, long rounds, long calls)
{
	const bool traced = job->work;
	uint64_t *spans = calloc((size_t)calls, sizeof(*spans));

	if (!spans)
		err(1, "calloc");
	while (rounds-- > 0) {
		const int64_t start = clock_ns(CLOCK_MONOTONIC);
		const uint64_t first = fenced_ticks();

		for (long i = 0; i < calls; i++) {
			const uint64_t before = fenced_ticks();

			fence();
			if (traced)
				TRACE(bench, ints, i, -i);
			spans[i] = fenced_ticks() - before;
		}

		const double tick = (double)(clock_ns(CLOCK_MONOTONIC) - start) /
				    (double)(fenced_ticks() - first);
		const long ranks[] = { calls / 2, calls * 99 / 100, calls * 999 / 1000 };
		qsort(spans, (size_t)calls, sizeof(*spans), ascending);
		printf("%f %f %f\n", tick * (double)spans[ranks[0]], tick * (double)spans[ranks[1]],
		       tick * (double)spans[ranks[2]]);
		usleep(PAUSE_US);
	}
	free(spans);
}

/* It sleeps when it is ahead, since spinning would take the daemon's CPU. */
static void pace(const struct job *job, long milliseconds, long rate)
{
	const int64_t start = clock_ns(CLOCK_MONOTONIC);
	double seconds = 0;
	long calls = 0;

	while (seconds * 1000 < (double)milliseconds) {
		if (rate && (double)calls > seconds * (double)rate) {
			usleep(500);
		} else {
			job->work(BURST);
			calls += BURST;
		}
		seconds = (double)(clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_S;
	}
	printf("%ld %f\n", calls, seconds);
}

static struct job jobs[] = {
	{ "ints", time_rounds, ints },	      { "text", time_rounds, text },
	{ "clock", time_rounds, read_clock }, { "each", time_each, ints },
	{ "each-empty", time_each, NULL },    { "pace", pace, ints },
};

static pthread_barrier_t ready;
static long length, amount;

static void *perform(void *argument)
{
	const struct job *job = argument;

	pthread_barrier_wait(&ready);
	job->run(job, length, amount);
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t others[MAX_THREADS];
	const long threads = argc == 5 ? strtol(argv[2], NULL, 10) : 0;
	struct job *job = NULL;

	for (size_t i = 0; threads && i < sizeof(jobs) / sizeof(*jobs); i++)
		if (!strcmp(argv[1], jobs[i].name))
			job = &jobs[i];
	if (!job || threads < 1 || threads > MAX_THREADS)
		errx(2, "usage: workload JOB THREADS ROUNDS CALLS");
	length = strtol(argv[3], NULL, 10);
	amount = strtol(argv[4], NULL, 10);

	pthread_barrier_init(&ready, NULL, (unsigned)threads);
	for (long i = 1; i < threads; i++)
		if (pthread_create(&others[i], NULL, perform, job))
			errx(1, "cannot start %ld threads", threads);
	perform(job);
	for (long i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	return 0;
}
