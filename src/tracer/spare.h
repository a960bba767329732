/*
 * Writing without rseq. A writer takes a spare ring for one event by compare-and-swap, and never
 * waits for one: if a ring is taken it tries the next, and if all are, it adds one.
 */
#pragma once

#include "tracer/record.h"
#include "tracer/sink.h"
#include "tracer/thread.h"

/* Records or counts, and waits for room if the channel blocks. Any thread and signal handlers;
 * keeps errno. */
void spare_write(struct thread *self, struct sink *sink, struct record *record);

/* Maps the rings that a process without rseq is sure to need, so that no event has to. */
void spares_prepare(struct sink *sink);

void spares_unmap(struct sink *sink);
