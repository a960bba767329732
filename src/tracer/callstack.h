/*
 * The return addresses of the calling thread, found through the tables that exceptions use, so
 * frame pointers are not needed. Any thread and signal handlers: it takes no lock, allocates
 * nothing, keeps errno, and survives a damaged stack.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	CALLSTACK_MAX_DEPTH = 128
};

bool callstack_supported(void);

/* Returns how many frames there are. The innermost is `ip`, the event's call site. */
uint32_t callstack_capture(const void *ip, uintptr_t frames[CALLSTACK_MAX_DEPTH]);
