#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

struct unit {
	const char *names; /* Each with a space on both sides. */
	uint64_t scale;
};

struct quantity {
	const char *what;
	const char *examples;
	struct unit units[6];
};

static const struct quantity sizes = {
	"size",
	"4096, 64k or 4MiB",
	{ { " b byte bytes ", 1 },
	  { " k kb ki kib ", KIB },
	  { " m mb mi mib ", MIB },
	  { " g gb gi gib ", GIB },
	  { " t tb ti tib ", GIB << 10 } },
};

static const struct quantity durations = {
	"duration",
	"200000 (microseconds), 200ms or 0.2s",
	{ { " us usec µs μs ", 1 },
	  { " ms msec ", 1000 },
	  { " s sec second seconds ", 1000000 },
	  { " m min minute minutes ", 60000000 },
	  { " h hour hours ", 3600000000 } },
};

static const struct quantity counts = { .what = "whole number", .examples = "8" };

/* Zero if `text` names no unit of this quantity. */
static uint64_t scale_of(const struct quantity *quantity, const char *text)
{
	char word[16], rest, padded[20];
	const int found = sscanf(text, "%15s %c", word, &rest);

	if (found != 1)
		return found < 1;
	snprintf(padded, sizeof(padded), " %s ", word);
	for (const struct unit *unit = quantity->units; unit->names; unit++)
		if (strcasestr(unit->names, padded))
			return unit->scale;
	return 0;
}

static bool parse(const struct quantity *quantity, const char *text, uint64_t *result,
		  struct error *error)
{
	const char *start = text + strspn(text, " \t");
	const bool hex = !strncasecmp(start, "0x", 2);
	uint64_t fraction = 0, denominator = 1;
	char *end;

	errno = 0;
	const uint64_t whole = strtoull(start, &end, hex ? 16 : 10);
	const bool overflow = errno == ERANGE;
	if (!hex && *end == '.')
		for (end++; isdigit((unsigned char)*end) && denominator < 1000000; end++) {
			fraction = fraction * 10 + (uint64_t)(*end - '0');
			denominator *= 10;
		}

	const uint64_t scale = scale_of(quantity, end);
	const bool numeric = isdigit((unsigned char)*start) || (*start == '.' && denominator > 1);
	if (!numeric || !scale || (scale == 1 && fraction))
		return fail(error, "usage", "'%s' is not a %s; write it like %s", text,
			    quantity->what, quantity->examples);
	if (overflow || whole >= INT64_MAX / scale)
		return fail(error, "usage", "'%s' is too large a %s", text, quantity->what);
	*result = whole * scale + fraction * scale / denominator;
	return true;
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
	return parse(&sizes, text, bytes, error);
}

bool parse_duration(const char *text, uint64_t *microseconds, struct error *error)
{
	return parse(&durations, text, microseconds, error);
}

bool parse_count(const char *text, uint64_t *count, struct error *error)
{
	return parse(&counts, text, count, error);
}

struct size_text size_text(uint64_t bytes)
{
	static const char *const names[] = { "bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct size_text result;
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1024; unit++)
		value /= 1024;
	snprintf(result.text, sizeof(result.text), "%.*f %s", value != (double)(int)value, value,
		 names[unit]);
	return result;
}

struct size_text size_option(uint64_t bytes)
{
	static const char *const names[] = { "", "k", "M", "G" };
	struct size_text result;
	size_t unit = 0;

	for (; bytes && bytes % 1024 == 0 && unit + 1 < COUNT_OF(names); unit++)
		bytes /= 1024;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", bytes, names[unit]);
	return result;
}
