#include "shm/ring.h"

#include <string.h>

uint64_t ring_copy_out(const struct ring *ring, uint64_t from, size_t size, char *copy)
{
	const uint64_t offset = from & (ring->size - 1);
	const size_t first = SMALLER(size, ring->size - offset);

	memcpy(copy, ring->data + offset, first);
	memcpy(copy + first, ring->data, size - first);
	if (!ring->overwrite)
		return from;

	/* Orders the copy before the head: pairs with the writer's fence on entering a block. */
	atomic_thread_fence(memory_order_acquire);
	const uint64_t oldest = ring_oldest_intact(ring, LOAD(ring->shared->head));
	return LARGER(from, oldest);
}
