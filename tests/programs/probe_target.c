/* Has a function and SDT markers to probe. Prints the function's address, and the semaphore. */
#include <stdio.h>

/* A marker as SystemTap describes it: a nop, and a note that says where that is. */
#define MARKER(name, semaphore) \
	__asm__ volatile("990: nop\n" \
			 ".pushsection .note.stapsdt, \"\", %note\n" \
			 ".balign 4\n" \
			 ".4byte 8, 992f - 991f, 3\n" \
			 ".asciz \"stapsdt\"\n" \
			 "991: .8byte 990b, marker_base, " semaphore "\n" \
			 ".asciz \"shop\", \"" name "\", \"\"\n" \
			 "992: .balign 4\n" \
			 ".popsection")

__attribute__((section(".stapsdt.base"))) const char marker_base = 0;
__attribute__((section(".probes"))) volatile unsigned short guarded_semaphore;

void probed(void);

__attribute__((noinline)) void probed(void)
{
	MARKER("twice", "0");
}

int main(void)
{
	for (int i = 0; i < 3; i++)
		probed();
	MARKER("twice", "0");
	if (guarded_semaphore)
		MARKER("guarded", "guarded_semaphore");
	printf("%p %u\n", (void *)probed, guarded_semaphore);
	return 0;
}
