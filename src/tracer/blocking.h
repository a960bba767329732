/*
 * What a writer does about a full ring: it counts the event, or in a blocking channel waits first.
 * Any thread and signal handlers; keeps errno, and is not a cancellation point.
 */
#pragma once

#include "tracer/sink.h"

/* One event's wait. It starts as zero. */
struct wait {
	uint64_t start;
	uint32_t progress;
};

/* True if the writer should try again; otherwise the loss is counted. Hold no spare ring. */
bool wait_for_room(struct sink *sink, struct shm_ring *full, struct wait *wait);
