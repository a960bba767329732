/*
 * Walks the stack of a thread of another process, which has this program's architecture. It needs
 * the right to trace that process. One thread at a time.
 */
#pragma once

#include <sys/ucontext.h>

#include "symbols/symbols.h"

struct unwind_frame {
	uint64_t address;
	/* If set, the call is at `address - 1`: resolve that, and add one to the offsets shown. */
	bool is_return;
};

/* Zeroed memory is an empty stack. */
struct unwind_stack {
	struct unwind_frame *frames; /* Innermost first. */
	size_t count;
	size_t omitted; /* Outer frames past the limit, which were only counted. */
	bool broken;	/* The walk lost its way before the outermost frame. */
};

/*
 * Starts from a copy of the `uc_mcontext` that a signal handler got, and does not attach. Keeps at
 * most `limit` frames; half a million take about 90 ms. Free `stack` even after a failure.
 */
bool unwind_context(struct symbols_process *process, const mcontext_t *context, size_t limit,
		    struct unwind_stack *stack, struct error *error);

void unwind_stack_free(struct unwind_stack *stack);
