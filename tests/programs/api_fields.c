/* Records every kind of field and call. Builds as C and as C++. */
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#include "api_events.h"

#ifdef __cplusplus
#define NOTHING nullptr
#else
#define NOTHING NULL
#endif

enum colour {
	BELOW = -1,
	RED,
	GREEN
};

FURROW_LABELS(colours, FURROW_LABEL("below", BELOW), FURROW_LABEL("red", RED),
	      FURROW_LABEL_RANGE("other", GREEN, 9));

FURROW_EVENT(api, empty);
FURROW_EVENT(api, never_called, FURROW_INT(int, unused));
/* Exactly 32 bytes, with fields that straddle each boundary between words. */
FURROW_EVENT(api, words, FURROW_INT(int8_t, a), FURROW_INT(int64_t, b), FURROW_INT(uint64_t, c),
	     FURROW_INT(int16_t, d), FURROW_INT(uint32_t, e), FURROW_FLOAT(double, f),
	     FURROW_BOOL(g));
FURROW_EVENT(api, wide, FURROW_INT(uint8_t, a), FURROW_INT(int64_t, b), FURROW_HEX(uint64_t, c),
	     FURROW_FLOAT(double, d), FURROW_FLOAT(float, e), FURROW_POINTER(f));
FURROW_EVENT_AT(FURROW_WARNING, api, mixed, FURROW_STRING(string), FURROW_INT(short, errno),
		FURROW_BYTES(bytes), FURROW_ARRAY(int16_t, array, 2),
		FURROW_SEQUENCE(double, sequence), FURROW_TEXT(text), );
FURROW_EVENT(api, colour, FURROW_ENUM(colours, enum colour, colour));
FURROW_SPAN(api, work, FURROW_INT(int, depth));
FURROW_COUNTER(api, level);

__attribute__((constructor(101))) static void early(void)
{
	FURROW_TRACE(api, from, "constructor");
}

__attribute__((destructor(101))) static void late(void)
{
	FURROW_TRACE(api, from, "destructor");
}

static int work(int depth)
{
	FURROW_SCOPE(api, work, depth);
	if (depth == 2)
		return 0;
	return work(depth + 1);
}

int main(void)
{
	const int16_t pair[] = { -1, 2 };
	const double halves[] = { 0.5, 1.5 };

	errno = ENOENT;
	FURROW_TRACE(api, empty);
	FURROW_TRACE(api, words, -1, INT64_MIN, UINT64_MAX, -300, 4000000000U, 0.25, true);
	FURROW_TRACE(api, wide, 255, -2, 0xABCDEF0123456789, -1.5, 2.5F, NOTHING);
	FURROW_TRACE(api, mixed, "one", -5, "\x01\xfe", 2, pair, halves, 2, "abcdef", 3);
	FURROW_TRACE(api, mixed, NOTHING, 0, NOTHING, 1, NOTHING, NOTHING, 0, NOTHING, 0);
	FURROW_TRACE(api, colour, BELOW);
	FURROW_TRACE(api, colour, GREEN);
	FURROW_COUNT(api, level, -7);
	if (FURROW_ENABLED(api, from))
		FURROW_TRACE(api, from, "guard");
	FURROW_LOG(FURROW_ERROR, "%d %s", 1, "two");
	return work(1) || errno != ENOENT;
}
