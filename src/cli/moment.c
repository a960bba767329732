#include "cli/moment.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "base/util.h"

#define DIGITS "0123456789"

enum {
	MS_DIGITS = 13
};

static int64_t saturated(int64_t seconds, int64_t ns)
{
	int64_t time;

	if (__builtin_mul_overflow(seconds, (int64_t)NS_PER_S, &time) ||
	    __builtin_add_overflow(time, ns, &time))
		return seconds < 0 ? INT64_MIN : INT64_MAX;
	return time;
}

/* The rest of a time: nothing, or a point and up to nine digits. */
static bool parse_fraction(const char *text, int64_t *ns)
{
	*ns = 0;
	if (!*text)
		return true;

	const size_t count = strspn(text + 1, DIGITS);
	if (*text != '.' || !count || count > 9 || text[1 + count])
		return false;
	for (size_t i = 1; i <= 9; i++)
		*ns = *ns * 10 + (i <= count ? text[i] - '0' : 0);
	return true;
}

static bool parse_seconds(const char *text, struct moment *moment)
{
	const bool negative = *text == '-';
	char *rest;
	int64_t ns;

	if (!isdigit((unsigned char)text[negative]))
		return false;

	const int64_t seconds = strtoll(text, &rest, 10);
	if (!parse_fraction(rest, &ns))
		return false;
	moment->ns = saturated(seconds, negative ? -ns : ns);
	return true;
}

static bool parse_clock(const char *text, struct moment *moment)
{
	struct tm date = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &date);
	struct tm *clock = &moment->clock;

	moment->kind = rest ? MOMENT_FIXED : MOMENT_TIME_OF_DAY;
	if (rest) {
		*clock = date;
		/* strptime takes the 31st of any month. */
		timegm(&date);
		if (date.tm_mday != clock->tm_mday || (*rest != ' ' && toupper(*rest) != 'T'))
			return false;
		text = rest + 1;
	}
	rest = strptime(text, "%H:%M", clock);
	if (rest && *rest)
		rest = strptime(rest, ":%S", clock);
	if (!rest || !parse_fraction(rest, &moment->ns))
		return false;
	clock->tm_isdst = -1;
	if (moment->kind == MOMENT_FIXED)
		moment->ns = saturated(mktime(clock), moment->ns);
	return true;
}

static bool parse_offset(const char *text, struct moment *moment, struct error *error)
{
	uint64_t microseconds;

	/* Other times here are in seconds, and other durations in microseconds. */
	if (!text[strspn(text, DIGITS ".")] && text[strspn(text, "0.")])
		return fail(error, "usage", "'+%s' needs a unit, as in +%ss or +%sms", text, text,
			    text);
	if (!parse_duration(text, &microseconds, error))
		return false;
	moment->kind = MOMENT_OFFSET;
	moment->ns = (int64_t)SMALLER(microseconds, INT64_MAX / 1000) * 1000;
	return true;
}

bool moment_parse(const char *text, struct moment *moment, struct error *error)
{
	/* A time that is copied from a line of the trace has brackets. */
	const char *start = text + strspn(text, " \t[");
	size_t length = strlen(start);
	char bare[64] = "";

	while (length && strchr(" \t\r\n]", start[length - 1]))
		length--;
	if (length < sizeof(bare))
		snprintf(bare, sizeof(bare), "%.*s", (int)length, start);
	*moment = (struct moment){ .kind = MOMENT_FIXED };
	if (*bare == '+')
		return parse_offset(bare + 1, moment, error);
	/* Such as a time_ns from the JSON or from ClickHouse. As an end, it would cut nothing. */
	if (strspn(bare, DIGITS) >= MS_DIGITS)
		return fail(error, "usage",
			    "%s is too large for seconds since 1970; did you mean %.10s.%.*s?",
			    bare, bare, (int)SMALLER(strspn(bare + 10, DIGITS), 9U), bare + 10);
	return (strchr(bare, ':') ? parse_clock(bare, moment) : parse_seconds(bare, moment)) ||
	       fail(error, "usage",
		    "'%.100s' is not a time; give [YYYY-MM-DD ]HH:MM[:SS[.NANO]], seconds since "
		    "1970, or an offset from the first event such as +1.5s",
		    text);
}

static int64_t on_day_of(const struct moment *moment, int64_t time)
{
	const time_t second = time / (int64_t)NS_PER_S;
	struct tm day = { 0 };

	localtime_r(&second, &day);
	day.tm_hour = moment->clock.tm_hour;
	day.tm_min = moment->clock.tm_min;
	day.tm_sec = moment->clock.tm_sec;
	day.tm_isdst = -1;
	return saturated(mktime(&day), moment->ns);
}

int64_t moment_resolve(const struct moment *moment, int64_t first, int64_t last)
{
	const uint64_t day = NS_PER_S * 24 * 3600;
	int64_t time;

	if (moment->kind == MOMENT_FIXED)
		return moment->ns;
	if (moment->kind == MOMENT_OFFSET)
		return __builtin_add_overflow(first, moment->ns, &time) ? INT64_MAX : time;

	/* In a trace that runs past one midnight, the small hours are those of its second day. */
	time = on_day_of(moment, first);

	const int64_t later = on_day_of(moment, last);
	const bool is_later = time < first && (uint64_t)last - (uint64_t)first < day &&
			      (later <= last ||
			       (uint64_t)later - (uint64_t)last < (uint64_t)first - (uint64_t)time);
	return is_later ? later : time;
}

struct moment_text moment_text(int64_t time, bool with_date)
{
	const uint64_t ns = time < 0 ? -(uint64_t)time : (uint64_t)time;
	const time_t second = (time_t)(ns / NS_PER_S);
	struct moment_text result;
	struct tm local;
	size_t length;

	if (time >= 0 && localtime_r(&second, &local))
		length = strftime(result.text, sizeof(result.text), with_date ? "%F %T" : "%T",
				  &local);
	else
		length = snprintf(result.text, sizeof(result.text), "%s%" PRIu64,
				  time < 0 ? "-" : "", ns / NS_PER_S);
	snprintf(result.text + length, sizeof(result.text) - length, ".%09" PRIu64, ns % NS_PER_S);
	return result;
}
