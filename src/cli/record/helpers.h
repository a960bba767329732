/* The libraries that `record` preloads into a program that has no tracepoints. */
#pragma once

#include "base/error.h"

enum helper_id {
	HELPER_FUNCTIONS,
	HELPER_MALLOC,
	HELPER_LOCKS,
	HELPER_COUNT
};

struct helper {
	const char *library;
	const char *provider; /* With its colon. */
};

extern const struct helper helpers[HELPER_COUNT];

/* A set of helpers has this bit for each. */
#define HELPER_BIT(id) (1U << (id))

/* Sets the variables that make this program's children load the `chosen` set, if it is not empty.
 */
bool helpers_preload(unsigned chosen, struct error *error);

/*
 * Makes this program's children report their crashes, also as JSON in `reports` unless that is
 * null. Without a folder, a missing library is only a warning.
 */
bool helpers_catch_crashes(const char *reports, struct error *error);

/* Makes the command `words` and its children load furrow in place of LTTng-UST. */
bool helpers_replace_lttng(char *const *words, struct error *error);

/*
 * Warns of what kept the chosen helpers from recording `command`. `empty` says that the trace has
 * no events but those about symbols.
 */
void helpers_explain(unsigned chosen, const char *command, bool empty);
