/* Two ways to enter a function again and again from one place: after a jump, and by recursion. */
#include <setjmp.h>

static jmp_buf back;

static void leap(void)
{
	longjmp(back, 1);
}

static int descend(int depth)
{
	return depth ? descend(depth - 1) : 0;
}

int main(void)
{
	for (volatile int i = 0; i < 5000; i++)
		if (!setjmp(back))
			leap();
	return descend(200);
}
