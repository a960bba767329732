/*
 * Lines for the user. Each call writes one line, in which control characters and invalid UTF-8 are
 * escaped, so any text may be passed as it is.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* The name that the program was called by. */
const char *program_name(void);

/* From now on, only errors are written. */
void terminal_be_quiet(void);
bool terminal_is_quiet(void);

/* From now on, no line goes to standard output. */
void terminal_reserve_output(void);

/* Until it is called with null, `take_warning` gets the warnings, and only errors are written. */
void terminal_divert(void (*take_warning)(const char *text));

/* Appends text as a line would show it. */
void terminal_escape(struct buffer *line, const char *text);

/* The ending of a noun that follows the count. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* To standard output. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_blank_line(void);

/* To standard error. */
void say_aside(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Only a filter's error keeps its lines, which are indented alike so that its caret lines up. */
void say_error(const struct error *error);

/* Fails if standard output did not take everything. */
bool terminal_flush(struct error *error);
