/* The least that a program needs for an event, and for a report if it crashes. */
#include <furrow.h>
#include <furrow/crash.h>

FURROW_EVENT(hello, greeting, FURROW_STRING(text));

int main(void)
{
	if (furrow_crash_install(NULL))
		return 1;
	FURROW_TRACE(hello, greeting, "hello, world");
	return 0;
}
