/*
 * usage: plain call|getppid|number ROUNDS CALLS
 *
 * A program with no tracepoints. Prints the nanoseconds of CPU that one call of an empty function,
 * or one getppid, took in each round; or the number of that system call.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"

static __attribute__((noinline)) void leaf(void)
{
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fputs("usage: plain call|getppid|number ROUNDS CALLS\n", stderr);
		return 2;
	}
	if (!strcmp(argv[1], "number"))
		printf("%d\n", SYS_getppid);

	const bool in_kernel = !strcmp(argv[1], "getppid");
	const long calls = strtol(argv[3], NULL, 10);
	for (long rounds = strtol(argv[2], NULL, 10); rounds > 0; rounds--) {
		const int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		for (long i = 0; i < calls; i++)
			if (in_kernel)
				syscall(SYS_getppid);
			else
				leaf();
		printf("%f\n", (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (double)calls);
		usleep(20000); /* Lets the recorder catch up. */
	}
	return 0;
}
