/* The report that needs no helper. Async-signal-safe, for one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

#include "crash/request.h"

/* Waits a second at most for standard error, and after one failure prints no more. */
void crash_print(const char *text, size_t length);

/*
 * The steps, in this order. Each reads what the program may have damaged, and leaves what the next
 * needs even if it faults.
 */
void crash_addresses_walk(const ucontext_t *context);
void crash_addresses_heading(const struct crash_request *request, const char *cause);
/* Fills `reply` too. */
void crash_addresses_frames(struct crash_reply *reply, bool print);
