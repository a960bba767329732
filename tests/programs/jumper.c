/* A parent and its child each leave two functions by longjmp(), 100 times. */
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf back;

static void leap(void)
{
	longjmp(back, 1);
}

static void approach(void)
{
	leap();
}

static void run(void)
{
	for (volatile int i = 0; i < 100; i++)
		if (!setjmp(back))
			approach();
}

int main(void)
{
	const pid_t child = fork();

	run();
	return child < 0 || (child && waitpid(child, NULL, 0) != child);
}
