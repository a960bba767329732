/*
 * An error as a value: a kind for programs and a message for the user, printed once, at the top.
 * A function that can fail takes a `struct error *` last, and returns false, NULL or -1.
 * Any thread.
 */
#pragma once

#include <stdbool.h>

struct error {
	/* A static lower-case word such as "no-session"; docs/protocol.md lists them. */
	const char *code;
	char message[1024];
};

/* Both return false, for `return fail(...)`. */
bool fail(struct error *error, const char *code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Appends ": " and the text of errno, which it keeps. The code is "system". */
bool fail_errno(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool fail_memory(struct error *error)
{
	fail(error, "no-memory", "out of memory");
	return false;
}
