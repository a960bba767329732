/*
 * Lines for the user. Each call writes one line, in which control characters and invalid UTF-8 are
 * escaped, so any text may be passed as it is.
 */
#pragma once

#include "base/error.h"

/* The name that the program was called by. */
const char *program_name(void);

/* From now on, only errors are written. */
void terminal_be_quiet(void);

/* To standard output. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_blank_line(void);

/* To standard error. */
void say_aside(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_error(const struct error *error);

/* Fails if standard output did not take everything. */
bool terminal_flush(struct error *error);
