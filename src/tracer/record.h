/* A record on its way into a ring: where its parts lie in the writer's memory. */
#pragma once

#include <furrow/abi.h>
#include <string.h>

#include "shm/context.h"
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

/* Writes whole words, and returns the end of the `size` bytes. */
static inline char *record_copy_words(char *to, const char *from, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t))
		memcpy(to + at, from + at, sizeof(uint64_t));
	return to + size;
}

static inline void record_copy_pieces(char *to, const struct furrow_piece *piece,
				      const struct furrow_piece *end)
{
	for (; piece != end; piece++) {
		const uint32_t size = (uint32_t)piece->size;

		memcpy(to, &size, sizeof(size));
		if (size)
			memcpy(to + sizeof(size), piece->data, size);
		to += sizeof(size) + size;
	}
}

/* Where a record is to go, if the head has not moved by then. */
struct claim {
	struct shm_ring *ring;
	uint64_t head;
	uint64_t next;
	char *destination;
};

/* The arguments of furrow_emit(), which wait in memory so that a sequence has the registers. */
struct call {
	struct furrow_event *event;
	const void *ip;
	const void *scalars;
	const struct furrow_piece *pieces;
};

typedef uint64_t word_pair __attribute__((vector_size(16)));

/* What an event needs to reach its only channel. */
struct shortcut {
	/* For furrow_emit_words() and furrow_emit(). A closed one where it does not apply. */
	const shared_u32 *_Atomic gate_state, *_Atomic pieces_gate_state;
	/* For an event that has passed a filter, or takes a spare ring. */
	const shared_u32 *_Atomic later_gate_state;
	uint32_t ring_count;
	uint32_t context_size; /* The first bytes of the thread's identity, and perhaps `ip`. */
	uint64_t identity_size;
	struct shm_ring *rings;
	char *data;
	uint64_t ring_size;
	uint64_t ring_mask;
	uint64_t stride;
	/* These leave the pieces out. */
	uint64_t scalar_size;
	uint64_t padded_size;
	uint64_t size_and_tag;
};

enum {
	SHORTCUT_SCALARS = 2 * sizeof(word_pair),
	/* It writes up to this many bytes, whatever the record's size; with pieces, past its end.
	 */
	SHORTCUT_REACH = sizeof(struct shm_record) + sizeof(struct identity) + sizeof(uint64_t) +
			 SHORTCUT_SCALARS,
};
