#include "kernel/feed_ring.h"

#include <string.h>

#include "base/os.h"

#define COUNT_MASK (UINT64_MAX >> FEED_MARK_SHIFT)

enum {
	REFUSALS_PER_RETRY = 4096
};

void feed_ring_lose(struct feed_ring *writer, enum ring_loss cause, uint64_t count)
{
	atomic_fetch_add_explicit(&writer->ring.shared->lost[cause], count, memory_order_release);
}

/* Each event that is gone from the kernel is either handled, or counted as RING_LOSS_FULL. */
void feed_ring_open(struct feed_ring *writer, struct ring ring, bool adopted, uint64_t gone)
{
	const uint64_t mark = LOAD(ring.shared->owner);

	*writer =
		(struct feed_ring){ .ring = ring,
				    .head = round_down(LOAD(ring.shared->head), RECORD_ALIGNMENT) };

	const bool written =
		mark & FEED_MARK_WRITING && (mark ^ writer->head) & FEED_MARK_HEAD_MASK;
	const uint64_t missing = (gone - LOAD(ring.shared->lost[RING_LOSS_FULL]) -
				  (mark >> FEED_MARK_SHIFT) - written) &
				 COUNT_MASK;
	if (adopted && missing < COUNT_MASK / 2)
		feed_ring_lose(writer, RING_LOSS_FULL, missing);
	writer->handled = gone - LOAD(ring.shared->lost[RING_LOSS_FULL]);
	STORE(ring.shared->owner, writer->handled << FEED_MARK_SHIFT);
}

/* For a CPU that the daemon could not run on when the file was made. */
static bool back(struct feed_ring *writer)
{
	const struct ring *ring = &writer->ring;

	if (writer->refusals++ % REFUSALS_PER_RETRY || !os_back_mapping(ring->data, ring->size))
		return false;
	STORE(ring->shared->backed, 1);
	return true;
}

enum feed_room feed_ring_make_room(struct feed_ring *writer, uint64_t size)
{
	const struct ring *ring = &writer->ring;

	if (size > ring_largest_record(ring->block_size)) {
		feed_ring_lose(writer, RING_LOSS_TOO_LARGE, 1);
		return FEED_LOST;
	}
	if (!LOAD(ring->shared->backed) && !back(writer)) {
		feed_ring_lose(writer, RING_LOSS_NO_MEMORY, 1);
		return FEED_LOST;
	}

	const uint64_t padded = round_up(size, RECORD_ALIGNMENT);
	const uint64_t next_block = round_down(writer->head, ring->block_size) + ring->block_size;
	const uint64_t start = writer->head + padded < next_block ? writer->head : next_block;
	/* Acquire: the drain has finished copying what lies before the tail. */
	const uint64_t free_end =
		ring->overwrite ? UINT64_MAX : LOAD_ACQUIRE(ring->shared->tail) + ring->size;

	if (start + padded >= free_end)
		return FEED_FULL;
	if (start != writer->head) {
		memcpy(feed_ring_place(writer), &(uint32_t){ RECORD_PADDING }, sizeof(uint32_t));
		writer->head = start;
		STORE_RELEASE(ring->shared->head, start);
		/* A reader that sees this block overwritten must also see the head in it. */
		atomic_thread_fence(memory_order_release);
	}
	writer->checked = SMALLER(round_down(start, ring->block_size) + ring->block_size, free_end);
	return FEED_ROOM;
}
