/*
 * Makes numbered system calls on request. Each line of input is "WHO FIRST END": the main thread, a
 * new thread, a child process, or the main thread under a new name calls lseek(-1, n, 0) for each n
 * from FIRST up to END. The answer is the caller's tid.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static long first, end;
static pid_t caller;

static void *seek(void *unused)
{
	caller = gettid();
	for (long n = first; n < end; n++)
		lseek(-1, n, SEEK_SET);
	return unused;
}

int main(void)
{
	char line[100];

	while (fgets(line, sizeof(line), stdin)) {
		char *numbers = strchr(line, ' ');
		pthread_t thread;

		if (!numbers)
			return 1;
		*numbers++ = '\0';
		first = strtol(numbers, &numbers, 10);
		end = strtol(numbers, NULL, 10);
		if (!strcmp(line, "thread")) {
			if (pthread_create(&thread, NULL, seek, NULL) || pthread_join(thread, NULL))
				return 1;
		} else if (!strcmp(line, "child")) {
			const pid_t child = fork();

			if (!child) {
				seek(NULL);
				_exit(0);
			}
			caller = waitpid(child, NULL, 0);
		} else {
			if (strcmp(line, "main") != 0)
				prctl(PR_SET_NAME, line);
			seek(NULL);
		}
		printf("%d\n", caller);
		fflush(stdout);
	}
	return 0;
}
