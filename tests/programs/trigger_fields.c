/* Writes one event at each of three levels, and then one with every shape of field. */
#include <furrow.h>
#include <math.h>

FURROW_LABELS(colors, FURROW_LABEL("red", 1), FURROW_LABEL("green", 2));

FURROW_EVENT_AT(FURROW_ERROR, app, error, FURROW_INT(int, code));
FURROW_EVENT_AT(FURROW_WARNING, app, warning, FURROW_INT(int, code));
FURROW_EVENT(app, info, FURROW_INT(int, code));
FURROW_EVENT(all, fields, FURROW_INT(int8_t, small), FURROW_INT(uint64_t, huge),
	     FURROW_FLOAT(float, half), FURROW_FLOAT(double, endless),
	     FURROW_ENUM(colors, int, color), FURROW_STRING(text), FURROW_ARRAY(int16_t, pair, 2),
	     FURROW_SEQUENCE(uint32_t, list), FURROW_TEXT(part));

int main(int count, char **words)
{
	const int16_t pair[] = { -1, 300 };
	const uint32_t list[] = { 7, 8, 9 };

	FURROW_TRACE(app, error, 1);
	FURROW_TRACE(app, warning, 2);
	FURROW_TRACE(app, info, 3);
	FURROW_TRACE(all, fields, -5, UINT64_MAX, 0.5F, INFINITY, 2, count > 1 ? words[1] : "",
		     pair, list, 3, "abcdef", 3);
	return 0;
}
