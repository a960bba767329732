/* One thread's stack as a report shows it: resolved, folded and clipped. */
#pragma once

#include "base/buffer.h"
#include "crash/format.h"
#include "symbols/unwind.h"

/* Frames are numbered as if nothing were folded, and an inlined one has a number of its own. */
struct crash_row {
	struct crash_frame_line frame;
	struct symbols_module *module; /* Or null. */
	bool is_return;
	size_t depth; /* How many of the walk's frames lie inside this one. */
	/* Unless `repeats` is 0, the frames from number `first` to this one come that often again.
	 */
	uint64_t first;
	uint64_t repeats;
};

/* Zeroed memory is an empty stack. */
struct crash_stack {
	struct unwind_stack walk;
	struct crash_row *rows;
	size_t count;
	size_t missing; /* Outer frames that have no row. */
};

/* Makes the rows from the walk. Past the deadline, they get no names. */
void crash_stack_resolve(struct crash_stack *stack, struct symbols_process *process,
			 uint64_t deadline_ns);

/* Adds whole lines, fewer than `room` bytes in all, and says how much that left out. */
void crash_stack_print(const struct crash_stack *stack, struct buffer *out, size_t room);

void crash_stack_free(struct crash_stack *stack);
