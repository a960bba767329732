/*
 * Filters. The daemon compiles an expression to a program that names fields. An application checks
 * that program and links it to one event class; the result cannot loop or fault. Any thread.
 */
#pragma once

#include <furrow/abi.h>

#include "base/buffer.h"
#include "base/error.h"

/* Appends the program. A syntax error has the code "filter", and shows its column. */
bool filter_compile(const char *expression, struct buffer *program, struct error *error);

/* What the names in a program can refer to. */
struct filter_scope {
	const struct furrow_field *fields; /* The event's, ending with one that has no name. */
	/*
	 * Describes `$ctx.NAME`, a scalar or an array of text, and tells where its value will be in
	 * the contexts of a filter_input. False if there is no such context. It is asked about a
	 * name more than once, and must answer the same.
	 */
	bool (*find_context)(void *argument, const char *name, struct furrow_field *field,
			     uint32_t *offset);
	void *argument;
};

struct filter;

/*
 * Returns the size of the linked filter, and writes it to `filter`, aligned to 8, if it fits. Zero
 * means that it accepts no event of this class, as when a field is missing. Allocates nothing.
 * The program may hold any bytes, but must not change during the call. The result may be copied.
 */
size_t filter_link(const void *program, size_t size, const struct filter_scope *scope,
		   struct filter *filter, size_t capacity);

/*
 * If the program cannot apply to the class, completes the sentence "The filter cannot apply to this
 * event: ..." with the field, and the near name or the type, and returns true.
 */
bool filter_explain(const void *program, size_t size, const struct filter_scope *scope,
		    struct buffer *reason);

/* The first two are the arguments of furrow_emit(). */
struct filter_input {
	const void *scalars;
	const struct furrow_piece *pieces;
	const void *contexts;
};

/* Safe in signal handlers; makes no system call and keeps errno. */
bool filter_accepts(const struct filter *filter, const struct filter_input *input);

/* A test of one word of the scalars, which every accepted event passes. Zeroed, it passes all. */
struct filter_screen {
	uint64_t first, mask, span;
	uint32_t word;
};

struct filter_screen filter_get_screen(const struct filter *filter);

static inline bool filter_screen_passes(const struct filter_screen *screen, uint64_t word)
{
	return ((word - screen->first) & screen->mask) <= screen->span;
}
