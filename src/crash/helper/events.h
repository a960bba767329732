/* The last events of a crashed process, as text. Link with `analysis`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "tracer/crash_hook.h"

struct crash_event {
	uint64_t age_ns; /* How long before the crash. */
	char *name;
	char *fields; /* "{ id = 7 }", as `furrow view` prints it. Both are safe for a terminal. */
};

struct crash_events {
	size_t count;
	bool mixed; /* Some may be those of other processes that share the buffers. */
	struct crash_event events[CRASH_RECENT_EVENTS]; /* The newest last. */
};

/*
 * `address` is what crash_tracing_look_back() returned in the process, which `pid` must be allowed
 * to read. What cannot be read is left out.
 */
void crash_events_read(struct crash_events *events, pid_t pid, uint64_t address);
void crash_events_free(struct crash_events *events);

/* The line above them, without its newline. */
static inline const char *crash_events_heading(const struct crash_events *events)
{
	return events->mixed ? "Last events (some may be from other processes of this user):"
			     : "Last events:";
}
