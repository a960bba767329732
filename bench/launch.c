/*
 * usage: launch ROUNDS PROGRAM...
 *
 * Runs the programs in turn, and prints the nanoseconds from each one's spawn until it was reaped.
 */
#include <err.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

int main(int argc, char **argv, char **env)
{
	if (argc < 3)
		errx(2, "usage: launch ROUNDS PROGRAM...");
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
		for (int i = 2; i < argc; i++) {
			const int64_t start = clock_ns(CLOCK_MONOTONIC);
			pid_t child;
			int status;

			if (posix_spawn(&child, argv[i], NULL, NULL, (char *[]){ argv[i], NULL },
					env) ||
			    waitpid(child, &status, 0) != child || status)
				errx(1, "%s failed", argv[i]);
			printf("%" PRId64 "\n", clock_ns(CLOCK_MONOTONIC) - start);
			/* What a daemon does about one program must not delay the next. */
			usleep(2000);
		}
	}
	return 0;
}
