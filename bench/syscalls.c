/*
 * usage: syscalls ROUNDS CALLS
 *
 * Prints the nanoseconds of CPU that one getppid took in each round.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int64_t thread_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: syscalls ROUNDS CALLS\n", stderr);
		return 2;
	}

	const long calls = strtol(argv[2], NULL, 10);
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
		const int64_t start = thread_time();

		for (long i = 0; i < calls; i++)
			syscall(SYS_getppid);
		printf("%f\n", (double)(thread_time() - start) / (double)calls);
		usleep(20000); /* Lets the recorder catch up. */
	}
	return 0;
}
