/* For each number on its input, makes that many getppid calls and then prints a line. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
/* The kernel puts no probe on a breakpoint. */
__asm__(".pushsection .text; .globl unprobeable; .type unprobeable, @function;"
	"unprobeable: int3; ret; .size unprobeable, 2; .popsection");
#endif

int main(void)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		for (long left = strtol(line, NULL, 10); left > 0; left--)
			syscall(SYS_getppid);
		puts("done");
		fflush(stdout);
	}
	return 0;
}
