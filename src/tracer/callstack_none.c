/* For platforms that furrow cannot unwind on. */
#include "tracer/callstack.h"

bool callstack_supported(void)
{
	return false;
}

uint32_t callstack_capture(const void *ip, uintptr_t frames[CALLSTACK_MAX_DEPTH])
{
	frames[0] = (uintptr_t)ip;
	return 1;
}

// NOLINTBEGIN(readability-non-const-parameter)
void callstack_follow(const ucontext_t *context, uint64_t *frames, size_t capacity,
		      volatile size_t *count)
{
	(void)context;
	(void)frames;
	(void)capacity;
	(void)count;
}
// NOLINTEND(readability-non-const-parameter)
