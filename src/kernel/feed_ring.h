/*
 * The only writer of one ring of a kernel channel. It also keeps, in the ring, the number of the
 * kernel's events that it has dealt with, so that the next daemon can tell how many died with this
 * one. One thread at a time.
 */
#pragma once

#include "shm/ring.h"

struct feed_ring {
	struct ring ring;
	uint64_t head;
	uint64_t checked; /* Records that end before this position need no check for room. */
	uint64_t time;	  /* Of the last record. */
	uint64_t handled;
	uint32_t refusals;
};

enum feed_room {
	FEED_ROOM,
	FEED_FULL,
	FEED_LOST, /* And counted. */
};

/*
 * The word `owner`, which only spare rings need, holds `handled` above a flag and the low bits of
 * the head. While the flag is set, one more event is handled if the head has moved from there.
 */
enum {
	FEED_MARK_HEAD_MASK = (1 << 20) - 1,
	FEED_MARK_WRITING = 1 << 20,
	FEED_MARK_SHIFT = 21,
};

/*
 * `gone` is the number of events that the kernel has lost or given out for this ring. If a killed
 * daemon read them, those that it neither dealt with nor counted are counted as lost.
 */
void feed_ring_open(struct feed_ring *writer, struct ring ring, bool adopted, uint64_t gone);

void feed_ring_lose(struct feed_ring *writer, enum ring_loss cause, uint64_t count);

enum feed_room feed_ring_make_room(struct feed_ring *writer, uint64_t size);

/* On FEED_ROOM, the record goes to feed_ring_place(). */
static inline enum feed_room feed_ring_reserve(struct feed_ring *writer, uint64_t size)
{
	if (LIKELY(writer->head + round_up(size, RECORD_ALIGNMENT) < writer->checked))
		return FEED_ROOM;
	return feed_ring_make_room(writer, size);
}

static inline char *feed_ring_place(const struct feed_ring *writer)
{
	return writer->ring.data + (writer->head & (writer->ring.size - 1));
}

/* After a record that stands for one of the kernel's events, call feed_ring_handled(). */
static inline void feed_ring_commit(struct feed_ring *writer, uint64_t size, bool from_kernel)
{
	if (from_kernel)
		STORE(writer->ring.shared->owner, writer->handled << FEED_MARK_SHIFT |
							  FEED_MARK_WRITING |
							  (writer->head & FEED_MARK_HEAD_MASK));
	writer->head += round_up(size, RECORD_ALIGNMENT);
	STORE_RELEASE(writer->ring.shared->head, writer->head);
}

static inline void feed_ring_handled(struct feed_ring *writer)
{
	STORE_RELEASE(writer->ring.shared->owner, ++writer->handled << FEED_MARK_SHIFT);
}
