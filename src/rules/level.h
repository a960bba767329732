/* Log levels by name. Any thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Takes LTTng's names with or without their prefixes, furrow's, and numbers, in any letter case. */
bool level_parse(const char *text, int *level, struct error *error);

/* LTTng's name without its prefix: "ERR", "DEBUG_LINE". */
const char *level_name(int level);

/* One bit for each level that a rule matches. A negative level is none, and matches all. */
static inline uint32_t level_mask(int level, bool only)
{
	if (level < 0)
		return UINT32_MAX;
	return only ? 1U << level : (2U << level) - 1;
}
