/* A point in a trace's time, as users type it. Any thread. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/error.h"

enum moment_kind {
	MOMENT_FIXED,
	MOMENT_TIME_OF_DAY,
	MOMENT_OFFSET,
};

struct moment {
	enum moment_kind kind;
	int64_t ns;	 /* Since 1970, within the second, or from the first event. */
	struct tm clock; /* Of a time of day. */
};

/* [YYYY-MM-DD ]HH:MM[:SS[.NANO]] in local time, [-]SECONDS[.NANO] since 1970, or +DURATION. */
bool moment_parse(const char *text, struct moment *moment, struct error *error);

/* In nanoseconds since 1970, for a trace whose events begin at `first` and end by `last`. */
int64_t moment_resolve(const struct moment *moment, int64_t first, int64_t last);

struct moment_text {
	char text[48];
};

/* Local time with nanoseconds. Before 1970 it is in seconds, as babeltrace2 has it. */
struct moment_text moment_text(int64_t time, bool with_date);
