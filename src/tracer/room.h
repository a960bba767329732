/*
 * Finding room in a ring, for both kinds of writer. Any thread and signal handlers; keeps errno.
 */
#pragma once

#include "tracer/record.h"
#include "tracer/sink.h"

/* While a ring stays full or without memory, only one loss in this many makes a system call. */
enum {
	LOSSES_PER_RETRY = 4096
};

enum room {
	ROOM_FOR_RECORD,
	ROOM_AFTER_PADDING, /* Commit the claim as padding, and ask again. */
	ROOM_FULL,	    /* Pass it to wait_for_room(). */
	ROOM_NONE,	    /* The loss has been counted. */
};

/* The rare half of room_find(), for a record that reaches a new stride. */
enum room room_in_next_stride(const struct ring *ring, const struct sink *sink,
			      struct claim *claim);

/* Reserves nothing: the claim holds only for as long as the head stays where it is. */
static inline enum room room_find(const struct ring *ring, const struct sink *sink, uint32_t size,
				  struct claim *claim)
{
	const uint64_t head = round_down(LOAD(ring->shared->head), RECORD_ALIGNMENT);

	*claim = (struct claim){ ring->shared, head, head + round_up(size, RECORD_ALIGNMENT),
				 ring->data + (head & (ring->size - 1)) };
	if (LIKELY((head ^ claim->next) < ring_stride(ring->block_size)))
		return ROOM_FOR_RECORD;

	struct claim copy = *claim; /* Lets the caller's stay in registers. */
	const struct ring ring_copy = *ring;
	const enum room room = room_in_next_stride(&ring_copy, sink, &copy);
	claim->next = copy.next;
	return room;
}

/* Returns how many were lost to that cause before. */
static inline uint64_t ring_count_loss(struct shm_ring *ring, enum ring_loss cause)
{
	return atomic_fetch_add_explicit(&ring->lost[cause], 1, memory_order_relaxed);
}

void gate_wake_daemon(const struct shm_gate *gate);

/* For a ring that is filling up. */
static inline void sink_wake_daemon(const struct sink *sink)
{
	if (!(sink->channel.flags & CHANNEL_POLLED))
		gate_wake_daemon(sink->gate);
}
