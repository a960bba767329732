/*
 * Writing without rseq. A writer takes a spare ring for one event by compare-and-swap, and never
 * waits for one: if a ring is taken it tries the next, and if all are, it adds one.
 */
#pragma once

#include <sched.h>

#include "base/os.h"
#include "shm/ticks.h"
#include "tracer/record.h"
#include "tracer/sink.h"
#include "tracer/thread.h"

/* Records or counts, and waits for room if the channel blocks. Any thread and signal handlers;
 * keeps errno. */
void spare_write(struct thread *self, struct sink *sink, struct record *record);

/* Maps the rings that a process without rseq is sure to need, so that no event has to. */
void spares_prepare(struct sink *sink);

void spares_unmap(struct sink *sink);

/* Keeps errno. */
static inline uint32_t spare_cpu(void)
{
	const int saved = errno;
	const int cpu = sched_getcpu();

	errno = saved;
	return (uint32_t)LARGER(cpu, 0) & RECORD_CPU_MASK;
}

/* Acquire: the last owner's records and head are in place. */
static inline bool spare_take(struct shm_ring *ring, const struct sink *sink)
{
	uint64_t nobody = 0;

	return !LOAD(ring->owner) && atomic_compare_exchange_strong_explicit(
					     &ring->owner, &nobody, presence_token(sink->presence),
					     memory_order_acquire, memory_order_relaxed);
}

static inline void spare_release(struct shm_ring *ring)
{
	STORE_RELEASE(ring->owner, 0);
}

/*
 * The usual case: this CPU's ring is mapped and free, and the record stays in its stride. False if
 * it is for spare_write(). `gate` is open, and `piece_bytes` is what the pieces add to the record.
 */
static ALWAYS_INLINE bool spare_take_shortcut(const struct thread *self, const struct shortcut *way,
					      const struct sink *sink, uint32_t gate,
					      const void *ip, const void *scalars,
					      const struct furrow_piece *pieces,
					      const struct furrow_piece *pieces_end,
					      uint64_t piece_bytes)
{
	static const struct ring_geometry one_ring = { .ring_count = 1 };
	const uint32_t cpu = spare_cpu();
	struct shm_rings *file = cpu < SMALLER(sink->channel.cpus, MAX_SPARE_RINGS)
					 ? LOAD_ACQUIRE(sink->spares[cpu])
					 : NULL;
	struct shm_record header;

	if (UNLIKELY(!file || !spare_take(file->rings, sink)))
		return false;
	memcpy(&header, &way->size_and_tag, sizeof(way->size_and_tag));

	const uint64_t size = header.size + piece_bytes;
	const uint64_t head = round_down(LOAD(file->rings->head), RECORD_ALIGNMENT);
	const bool fits = ((head + size + SHORTCUT_REACH) ^ head) < way->stride;
	if (LIKELY(fits)) {
		const bool ticks = TICKS_SUPPORTED && gate == GATE_TICKS;
		char *const start =
			(char *)file + ring_data_offset(&one_ring) + (head & way->ring_mask);
		char *const contexts = start + sizeof(header);

		*(struct shm_record *)(void *)start =
			(struct shm_record){ (uint32_t)size,
					     (header.tag & RECORD_CLASS_MASK) |
						     cpu << RECORD_CPU_SHIFT |
						     (ticks ? 0 : RECORD_MONOTONIC),
					     LIKELY(ticks) ? ticks_now() : os_monotonic_ns() };
		if (way->context_size) {
			/* Each copy covers what is not wanted of the one before. */
			memcpy(contexts, &self->identity, sizeof(self->identity));
			memcpy(contexts + way->identity_size, &(uint64_t){ (uintptr_t)ip },
			       sizeof(uint64_t));
		}
		record_copy_pieces(
			record_copy_words(contexts + way->context_size, scalars, way->scalar_size),
			pieces, pieces_end);
		STORE_RELEASE(file->rings->head, head + round_up(size, RECORD_ALIGNMENT));
	}
	spare_release(file->rings);
	return fits;
}
