/* LTTng's patterns: `*` matches any run of bytes, and a backslash quotes the next. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `text` need not be terminated. Takes time in proportion to the two lengths multiplied. */
bool glob_matches(const char *pattern, const char *text, size_t length);
