/* usage: api_edges lazy|absurd|log|span */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <furrow.h>

FURROW_EVENT(api, number, FURROW_INT(int, number));
FURROW_EVENT(api, list, FURROW_SEQUENCE(uint64_t, items));
FURROW_SPAN(api, wait, FURROW_INT(int, number));

/* Prints how many arguments were evaluated, and whether an event is enabled. */
static void lazy(void)
{
	int evaluated = 0;

	FURROW_TRACE(api, number, ++evaluated);
	FURROW_SCOPE(api, wait, ++evaluated);
	FURROW_LOG(FURROW_INFO, "%d", ++evaluated);
	printf("%d %d\n", evaluated, FURROW_ENABLED(api, number));
}

static void absurd(void)
{
	const uint64_t item = 7;

	FURROW_TRACE(api, list, &item, SIZE_MAX);
	FURROW_TRACE(api, list, &item, SIZE_MAX / 8 + 2); /* Wraps to one item's size. */
	FURROW_TRACE(api, list, NULL, SIZE_MAX);
	FURROW_TRACE(api, list, &item, 1);
}

static int logs(void)
{
	const int widths[] = { 0, 1019, 1020, 1021, 100000, 5 << 20 };

	for (int level = -1; level <= FURROW_DEBUG; level++)
		FURROW_LOG(level, "level %d", level);
	errno = EDOM;
	for (size_t i = 0; i < sizeof(widths) / sizeof(widths[0]); i++)
		FURROW_LOG(FURROW_NOTICE, "%*s%.4m", widths[i], "");
	FURROW_LOG(FURROW_NOTICE, "cut%coff", 0);
	return errno != EDOM;
}

/* Stays in a span until its input ends. */
static void span(void)
{
	FURROW_SCOPE(api, wait, 1);
	puts("inside");
	(void)fflush(stdout);
	(void)getchar();
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";

	if (!strcmp(mode, "log"))
		return logs();
	if (!strcmp(mode, "lazy")) {
		lazy();
	} else if (!strcmp(mode, "absurd")) {
		absurd();
	} else {
		span();
		FURROW_SCOPE(api, wait, 2);
	}
	return 0;
}
