/* A record on its way into a ring: where its parts lie in the writer's memory. */
#pragma once

#include <furrow/abi.h>
#include <string.h>

#include "shm/ring.h"

struct record {
	struct shm_record header; /* The time is set only with RECORD_MONOTONIC. */
	const void *contexts;
	size_t context_size; /* A multiple of 8. */
	const void *scalars;
	size_t scalar_size;
	const struct furrow_piece *pieces;
	const struct furrow_piece *pieces_end;
};

/* As one word, which is how it is read back: a load that spans two fresh stores stalls. */
static inline void record_set_header(struct record *record, uint32_t size, uint32_t tag)
{
	const uint64_t word = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
				      ? (uint64_t)tag << 32 | size
				      : (uint64_t)size << 32 | tag;

	memcpy(&record->header, &word, sizeof(word));
}

/* Where a record is to go, if the head has not moved by then. */
struct claim {
	struct shm_ring *ring;
	uint64_t head;
	uint64_t next;
	char *destination;
};
