/*
 * Performance counters, with a descriptor for each thread and counter. The program may close those
 * at any time, so each use first checks that the number is still the counter's.
 */
#pragma once

#include "tracer/presence.h"
#include "tracer/thread.h"

/* These three need the registry locked. */

void counters_init(void);
void counters_after_fork(void);

/* Reports it if the counter cannot be opened. */
void counter_probe(const struct context_type *type, const struct presence *presence);

/*
 * The count since this thread's first read. It never goes down, and stands still while the counter
 * cannot be opened, which is reported. Any thread and signal handlers; keeps errno.
 */
uint64_t counter_read(struct thread *self, const struct context_type *type,
		      const struct presence *presence);
