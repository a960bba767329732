/* The handler's side of the way to libfurrow, which the process may have now, later or never. */
#pragma once

#include "tracer/crash_hook.h"

/* Call when the handler is installed. Not for signal handlers. */
void crash_tracing_connect(void);

/* These two are async-signal-safe, for one thread at a time, and take up to 16 KiB of stack. */

/*
 * Call first of all, before other threads overwrite the rings: it sets the last events aside, and
 * its time counts as that of the crash. Returns the address for crash_events_read(), or zero.
 */
uint64_t crash_tracing_look_back(void);

/*
 * Writes the event furrow:crash and asks for snapshots. Call once, when no helper holds the other
 * threads any more, and also if the helper failed. False if no session got it.
 */
bool crash_tracing_record(const struct crash_facts *facts);
