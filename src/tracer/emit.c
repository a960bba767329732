/*
 * The write path: from a call site to a ring. It takes no lock, and apart from a thread's first
 * event and the wake-up of the daemon makes no system call.
 */
#include "base/os.h"
#include "shm/ticks.h"
#include "tracer/room.h"
#include "tracer/route.h"
#include "tracer/rseq.h"
#include "tracer/spare.h"

/* A debugger that single-steps aborts every sequence, and a huge copy aborts most. */
enum {
	MAX_ABORTS = 8
};

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

static ALWAYS_INLINE struct ring ring_of_cpu(const struct target *target, uint32_t cpu)
{
	struct ring ring = target->first_ring;

	ring.shared += cpu;
	ring.data += cpu * ring.size;
	return ring;
}

static OUT_OF_LINE void count_unwritable(const struct thread *self, const struct target *target,
					 uint64_t size)
{
	if (!target->ring_count) {
		presence_count_unrecorded(target->sink->presence, target->sink->channel.id);
		return;
	}

	struct shm_ring *ring = ring_of_cpu(target, self->rseq->cpu_id % target->ring_count).shared;
	if (!target->class_id) {
		ring_count_loss(ring, RING_LOSS_NO_MEMORY);
		return;
	}

	shared_u64 *largest = &target->sink->file->largest_lost;
	const uint64_t mine = SMALLER(size, UINT64_MAX >> RECORD_CLASS_BITS) << RECORD_CLASS_BITS |
			      target->class_id;
	for (uint64_t seen = LOAD(*largest);
	     seen < mine && !atomic_compare_exchange_weak(largest, &seen, mine);)
		;
	ring_count_loss(ring, RING_LOSS_TOO_LARGE);
}

static OUT_OF_LINE void write_patiently(struct thread *self, const struct target *target,
					struct record *record)
{
	for (int aborts = 0; aborts < MAX_ABORTS;) {
		const uint32_t cpu = self->rseq->cpu_id;
		struct claim claim;

		if (cpu >= target->ring_count)
			break;

		const struct ring ring = ring_of_cpu(target, cpu);
		const enum room room =
			room_find(&ring, target->sink->gate, record->header.size, &claim);
		if (room == ROOM_NONE)
			return;
		if (room == ROOM_AFTER_PADDING) {
			aborts += !rseq_commit_padding(self->rseq, cpu, claim);
			continue;
		}
		if (record->header.tag & RECORD_MONOTONIC) {
			/* After the head was read: if that stays, no earlier record is later. */
			record->header.time = os_monotonic_ns();
			if (rseq_commit_timed_record(self->rseq, cpu, claim, record))
				return;
		} else if (rseq_commit_record(self->rseq, cpu, claim, record)) {
			return;
		}
		aborts++;
	}
	spare_write(self, target->sink, record);
}

/* One try at the common case: the cycle counter, and a record that stays within its stride. */
static ALWAYS_INLINE bool write_at_once(const struct thread *self, const struct target *target,
					const struct record *record, uint64_t size)
{
	const uint32_t cpu = self->rseq->cpu_id;

	if (UNLIKELY(cpu >= target->ring_count))
		return false;

	const struct ring ring = ring_of_cpu(target, cpu);
	const uint64_t head = LOAD(ring.shared->head);
	const struct claim claim = { ring.shared, head, head + round_up(size, RECORD_ALIGNMENT),
				     ring.data + (head & (ring.size - 1)) };
	return LIKELY((head ^ claim.next) < ring_stride(ring.block_size)) &&
	       rseq_commit_record(self->rseq, cpu, claim, record);
}

static ALWAYS_INLINE void follow_route(struct thread *self, const struct furrow_event *event,
				       const void *scalars, const struct furrow_piece *pieces)
{
	const struct route *route = __atomic_load_n(&event->route, __ATOMIC_ACQUIRE);
	struct record record;

	if (UNLIKELY(!route))
		return;

	uint64_t own_size = sizeof(record.header) + route->scalar_size;
	record.scalars = scalars;
	record.scalar_size = route->scalar_size;
	record.pieces = pieces;
	for (uint32_t i = 0; i < route->piece_count; i++, pieces++)
		own_size += sizeof(uint32_t) + SMALLER((uint64_t)pieces->size, UINT64_C(1) << 45);
	record.pieces_end = pieces;

	const struct target *target = route->targets, *end = target + route->target_count;
	do {
		const uint32_t gate = LOAD(*LOAD(target->gate_state));
		const uint64_t size = own_size + target->context_size;

		if (UNLIKELY(gate == GATE_CLOSED))
			continue;
		if (UNLIKELY(size > target->largest_record || !target->class_id)) {
			count_unwritable(self, target, size);
			continue;
		}
		record.context_size = target->context_size;
		record.contexts = target->context_size ? thread_identity(self) : NULL;

		const bool ticks = TICKS_SUPPORTED && gate == GATE_TICKS;
		record_set_header(&record, (uint32_t)size,
				  target->class_id | (ticks ? 0 : RECORD_MONOTONIC));
		if (UNLIKELY(!ticks || !write_at_once(self, target, &record, size)))
			write_patiently(self, target, &record);
	} while (++target != end);
}

/* A thread's first event, or one from a signal handler that interrupted another. */
static OUT_OF_LINE void emit_unusually(struct furrow_event *event, const void *ip,
				       const void *scalars, const struct furrow_piece *pieces)
{
	struct thread temporary, *self = thread_self;

	if (LOAD(self->state) == THREAD_UNSET) {
		if (thread_claim()) {
			furrow_emit(event, ip, scalars, pieces);
			return;
		}
		self = &temporary;
		thread_enter_unlisted(self);
	}
	follow_route(self, event, scalars, pieces);
	if (self == &temporary)
		thread_leave_unlisted();
}

void furrow_emit(struct furrow_event *event, const void *ip, const void *scalars,
		 const struct furrow_piece *pieces)
{
	struct thread *self = thread_self;

	if (UNLIKELY(LOAD(self->state) != THREAD_IDLE)) {
		emit_unusually(event, ip, scalars, pieces);
		return;
	}
	thread_enter(self);
	follow_route(self, event, scalars, pieces);
	thread_leave(self);
}

static OUT_OF_LINE void emit_words_in_full(struct furrow_event *event, const void *ip,
					   word_pair low, word_pair high)
{
	static const struct furrow_piece none[1];
	const word_pair words[] = { low, high };

	furrow_emit(event, ip, words, none);
}

static ALWAYS_INLINE bool take_shortcut(const struct thread *self, const struct furrow_event *event,
					word_pair low, word_pair high)
{
	const struct route *route = __atomic_load_n(&event->route, __ATOMIC_ACQUIRE);

	if (UNLIKELY(!route || LOAD(*LOAD(route->shortcut.gate_state)) != GATE_TICKS))
		return false;
	if (LIKELY(!route->shortcut.context_size))
		return rseq_commit_words(self, &route->shortcut, low, high);
	return self->identity.pid &&
	       rseq_commit_identity_and_words(self, &route->shortcut, low, high);
}

void furrow_emit_words(struct furrow_event *event, const void *ip, uint64_t w0, uint64_t w1,
		       uint64_t w2, uint64_t w3)
{
	const word_pair low = { w0, w1 }, high = { w2, w3 };
	struct thread *self = thread_self;

	if (LIKELY(LOAD(self->state) == THREAD_IDLE)) {
		thread_enter(self);
		const bool written = take_shortcut(self, event, low, high);
		thread_leave(self);
		if (LIKELY(written))
			return;
	}
	emit_words_in_full(event, ip, low, high);
}
