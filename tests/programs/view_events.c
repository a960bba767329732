/* usage: view_events COUNT - emits COUNT view:row events from emit(), then one view:done. */
#include <furrow.h>
#include <stdlib.h>

FURROW_EVENT(view, row, FURROW_INT(int, number), FURROW_FLOAT(float, half), FURROW_STRING(word),
	     FURROW_SEQUENCE(short, items));
FURROW_EVENT(view, done, FURROW_STRING(note));

static __attribute__((noinline)) void emit(int number)
{
	const short items[] = { (short)-number, 7 };

	FURROW_TRACE(view, row, number, (float)number / 2, number % 2 ? "odd" : "even", items,
		     (size_t)number % 3);
}

int main(int argc, char **argv)
{
	const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (int number = 0; number < count; number++)
		emit(number);
	FURROW_TRACE(view, done,
		     "\033]0;title\a \xc2\x9b"
		     "31m");
	return 0;
}
