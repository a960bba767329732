/* Says that it is ready, then calls getppid() as many times as each line of its input says. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void call_kernel(void);

__attribute__((noinline)) void call_kernel(void)
{
	if (getppid() < 0)
		abort();
}

int main(void)
{
	char line[32];

	puts("ready");
	fflush(stdout);
	while (fgets(line, sizeof(line), stdin))
		for (long left = strtol(line, NULL, 10); left > 0; left--)
			call_kernel();
	_exit(0); /* A leak checker would call getppid() too. */
}
