/*
 * One ring of a mapped ring file, and the arithmetic that its writers and its reader share.
 * A `struct ring` is private memory, so a scribbled file cannot lead outside the mapping.
 * Any thread.
 */
#pragma once

#include <stdbool.h>

#include "base/util.h"
#include "shm/layout.h"

enum {
	RING_MIN_BLOCK = 4096,
	RING_MAX_STRIDE = 64 << 10,
};
#define RING_MAX_SIZE (64 * GIB)

struct ring {
	struct shm_ring *shared;
	char *data;
	uint64_t size;
	uint64_t block_size;
	bool overwrite;
};

static inline uint64_t ring_size(const struct ring_geometry *geometry)
{
	return geometry->block_size * geometry->block_count;
}

static inline uint64_t ring_data_offset(const struct ring_geometry *geometry)
{
	return round_up(sizeof(struct shm_rings) + geometry->ring_count * sizeof(struct shm_ring),
			RING_MAX_STRIDE);
}

static inline struct ring ring_at(struct shm_rings *file, const struct ring_geometry *geometry,
				  uint32_t index)
{
	return (struct ring){
		.shared = &file->rings[index],
		.data = (char *)file + ring_data_offset(geometry) + index * ring_size(geometry),
		.size = ring_size(geometry),
		.block_size = geometry->block_size,
		.overwrite = geometry->overwrite,
	};
}

/*
 * A writer checks for room, and wakes the daemon, only when its record reaches a new stride; so
 * the stride that holds the head is always known to be free, and most events never read the tail.
 */
static inline uint64_t ring_stride(uint64_t block_size)
{
	return SMALLER(block_size / 2, RING_MAX_STRIDE);
}

/* Just before a block's end, so that the first writer has to check that the ring has memory. */
static inline uint64_t ring_origin(uint64_t size)
{
	return size - RECORD_ALIGNMENT;
}

static inline uint64_t ring_wake_threshold(const struct ring *ring)
{
	return SMALLER(ring->size / 4, 512 * KIB);
}

static inline uint64_t ring_largest_record(uint64_t block_size)
{
	return SMALLER(block_size - RECORD_ALIGNMENT, RECORD_MAX_SIZE);
}

/* The oldest position that no writer can have touched again. The head's whole block is dirty. */
static inline uint64_t ring_oldest_intact(const struct ring *ring, uint64_t head)
{
	const uint64_t dirty_end = round_down(head, ring->block_size) + ring->block_size;

	return dirty_end > ring->size ? dirty_end - ring->size : 0;
}

/*
 * Copies [from, from + size) out of the ring, where the end is no later than a head that was read
 * with acquire order. Returns the first position from which the copy is sound.
 */
uint64_t ring_copy_out(const struct ring *ring, uint64_t from, size_t size, char *copy);
