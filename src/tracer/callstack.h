/*
 * The return addresses of the calling thread, found through the tables that exceptions use, so
 * frame pointers are not needed. Any thread and signal handlers: it takes no lock, allocates
 * nothing, keeps errno, and survives a damaged stack.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum {
	CALLSTACK_MAX_DEPTH = 128
};

bool callstack_supported(void);

/* Returns how many frames there are. The innermost is `ip`, the event's call site. */
uint32_t callstack_capture(const void *ip, uintptr_t frames[CALLSTACK_MAX_DEPTH]);

/*
 * Adds the callers of the code that a signal interrupted, until `count` reaches `capacity`. `count`
 * is right at every moment, for a caller that survives a fault in damaged tables.
 */
void callstack_follow(const ucontext_t *context, uint64_t *frames, size_t capacity,
		      volatile size_t *count);
