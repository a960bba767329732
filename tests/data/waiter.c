/* Says that it runs, and waits for the end of its input. With TRACED, it has two events. */
#include <stdio.h>

#ifdef TRACED
#include <furrow.h>

FURROW_EVENT(shop, order, FURROW_INT(int, price));
FURROW_EVENT(shop, refund, FURROW_INT(int, price));
#endif

int main(void)
{
#ifdef TRACED
	FURROW_TRACE(shop, order, 1);
	FURROW_TRACE(shop, refund, 1);
#endif
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return 0;
}
