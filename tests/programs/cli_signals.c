/*
 * Prints its process id, then the number of each signal that it gets, until SIGTERM. With an
 * argument, it first leaves its process group.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	sigset_t all;
	int number = getpid();

	(void)argv;
	if (argc > 1)
		setpgid(0, 0);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	do {
		printf("%d\n", number);
		fflush(stdout);
	} while (!sigwait(&all, &number) && number != SIGTERM);
	return 0;
}
