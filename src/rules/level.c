#include "rules/level.h"

#include <string.h>

#include "base/nearest.h"
#include "base/units.h"
#include "base/util.h"

static const char *const names[] = {
	"EMERG",	"ALERT",      "CRIT",		"ERR",		 "WARNING",
	"NOTICE",	"INFO",	      "DEBUG_SYSTEM",	"DEBUG_PROGRAM", "DEBUG_PROCESS",
	"DEBUG_MODULE", "DEBUG_UNIT", "DEBUG_FUNCTION", "DEBUG_LINE",	 "DEBUG",
};

static const struct {
	const char *name;
	int level;
} aliases[] = { { "EMERGENCY", 0 }, { "CRITICAL", 2 }, { "ERROR", 3 }, { "WARN", 4 } };

static const char *const prefixes[] = { "TRACE_", "FURROW_", "LTTNG_UST_TRACEPOINT_LOGLEVEL_" };

const char *level_name(int level)
{
	return level >= 0 && level < (int)COUNT_OF(names) ? names[level] : "UNKNOWN";
}

static int find(const char *word)
{
	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (!strcasecmp(word, aliases[i].name))
			return aliases[i].level;
	/* LTTng also takes SYSTEM for DEBUG_SYSTEM, and so on. */
	for (int i = 0; i < (int)COUNT_OF(names); i++) {
		const char *detail = strchr(names[i], '_');

		if (!strcasecmp(word, names[i]) || (detail && !strcasecmp(word, detail + 1)))
			return i;
	}
	return -1;
}

bool level_parse(const char *text, int *level, struct error *error)
{
	struct nearest nearest = { .word = text };
	uint64_t number;

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (!strncasecmp(text, prefixes[i], strlen(prefixes[i])))
			nearest.word = text + strlen(prefixes[i]);
	*level = parse_count(text, &number, error) && number < COUNT_OF(names) ? (int)number
									       : find(nearest.word);
	if (*level >= 0)
		return true;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		nearest_consider(&nearest, names[i]);
	return fail(error, "usage",
		    "there is no log level '%.100s'; they go from EMERG (0) to DEBUG (14)%s%s%s",
		    text, nearest.name ? "; did you mean '" : "", nearest.name ? nearest.name : "",
		    nearest.name ? "'?" : "");
}
