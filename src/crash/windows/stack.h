/*
 * Follows a thread's stack and names its frames. All use of dbghelp is here. It is not
 * thread-safe, so only the reporting thread calls this, for the thread that has the crash lock.
 */
#pragma once

#include "crash/windows/threads.h"

/* How far a stack is followed, and how many of its frames are shown after folding. */
#define CRASH_DEPTH_MAX 131072
#define CRASH_SHOWN_MAX 256

struct crash_stack_visitor {
	void (*frame)(const struct crash_frame_line *frame, bool is_return);
	void (*fold)(uint64_t first, uint64_t last, uint64_t repeats);
	void (*clipped)(uint64_t missing, bool at_least);
};

/* Returns false if dbghelp does not start or there is no memory. */
bool crash_stacks_open(void);
void crash_stacks_close(void);

void crash_stack_visit(const struct crash_thread *thread,
		       const struct crash_stack_visitor *visitor);
