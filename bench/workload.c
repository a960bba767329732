/*
 * usage: workload ints|text|clock ROUNDS CALLS
 *
 * Prints the nanoseconds of CPU that one call took in each round. With -DLTTNG_API the calls are
 * LTTng tracepoints, and else furrow's own.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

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

static void ints(long calls)
{
	for (long i = 0; i < calls; i++)
		TRACE(bench, ints, i, -i);
}

static void text(long calls)
{
	/* Volatile, so that its length is not known when this is compiled. */
	const char *volatile message = "user 4711 opened /etc/app.conf.";

	for (long i = 0; i < calls; i++)
		TRACE(bench, text, i, message);
}

/* The least that an event can cost if it is never to be stamped before its cause. */
static void read_clock(long calls)
{
	for (long i = 0; i < calls; i++) {
#if defined(__x86_64__)
		__asm__ volatile("lfence; rdtsc" ::: "rax", "rdx");
#elif defined(__aarch64__)
		__asm__ volatile("isb; mrs x0, cntvct_el0" ::: "x0");
#else
		clock_gettime(CLOCK_MONOTONIC, &(struct timespec){ 0 });
#endif
	}
}

static int64_t thread_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void measure(void (*work)(long), long rounds, long calls)
{
	while (rounds-- > 0) {
		const int64_t start = thread_time();

		work(calls);
		printf("%f\n", (double)(thread_time() - start) / calls);
		usleep(5000); /* Lets the daemon catch up. */
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*work)(long);
	} kinds[] = { { "ints", ints }, { "text", text }, { "clock", read_clock } };

	for (size_t i = 0; argc == 4 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (!strcmp(argv[1], kinds[i].name)) {
			measure(kinds[i].work, strtol(argv[2], NULL, 10),
				strtol(argv[3], NULL, 10));
			return 0;
		}
	}
	fputs("usage: workload ints|text|clock ROUNDS CALLS\n", stderr);
	return 2;
}
