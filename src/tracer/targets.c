#include "tracer/targets.h"

#include "base/os.h"
#include "shm/ticks.h"
#include "tracer/blocking.h"
#include "tracer/callstack.h"
#include "tracer/room.h"
#include "tracer/rseq.h"
#include "tracer/spare.h"

/* A debugger that single-steps aborts every sequence, and a huge copy aborts most. */
enum {
	MAX_ABORTS = 8
};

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
	struct wait wait = { 0 };

	for (int aborts = 0; aborts < MAX_ABORTS;) {
		const uint32_t cpu = self->rseq->cpu_id;
		struct claim claim;

		if (cpu >= target->ring_count)
			break;

		const struct ring ring = ring_of_cpu(target, cpu);
		const enum room room = room_find(&ring, target->sink, record->header.size, &claim);
		if (room == ROOM_FULL && wait_for_room(target->sink, ring.shared, &wait))
			continue;
		if (room == ROOM_FULL || room == ROOM_NONE)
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

/* `size` is that of the whole record. */
static ALWAYS_INLINE void write_record(struct thread *self, const struct target *target,
				       uint32_t gate, struct record *record, uint64_t size)
{
	const bool ticks = TICKS_SUPPORTED && gate == GATE_TICKS;

	if (UNLIKELY(size > target->largest_record || !target->class_id)) {
		count_unwritable(self, target, size);
		return;
	}
	record_set_header(record, (uint32_t)size, target->tag | (ticks ? 0 : RECORD_MONOTONIC));
	write_patiently(self, target, record);
}

static ALWAYS_INLINE void write_with_contexts(struct thread *self, const struct target *target,
					      uint32_t gate, const void *ip, uint32_t depth,
					      struct record *record, uint64_t size)
{
	_Alignas(8) char contexts[CONTEXTS_MAX_SIZE];

	if (target->contexts)
		contexts_write(self, target->contexts, target->sink->presence, ip, depth, contexts);
	record->contexts = contexts;
	write_record(self, target, gate, record, size);
	record->contexts = NULL;
}

static OUT_OF_LINE void write_with_callstack(struct thread *self, const struct target *target,
					     uint32_t gate, const void *ip, struct record record,
					     uint64_t size)
{
	const size_t count = (size_t)(record.pieces_end - record.pieces);
	struct furrow_piece pieces[count + 1];
	uintptr_t frames[CALLSTACK_MAX_DEPTH];
	const uint32_t depth = callstack_capture(ip, frames);

	for (size_t i = 0; i < count; i++)
		pieces[i] = record.pieces[i];
	pieces[count] = (struct furrow_piece){ frames, depth * sizeof(frames[0]) };
	record.pieces = pieces;
	record.pieces_end = pieces + count + 1;
	write_with_contexts(self, target, gate, ip, depth, &record,
			    size + sizeof(uint32_t) + pieces[count].size);
}

/* For a target that is not plain. */
static OUT_OF_LINE void write_elaborately(struct thread *self, const struct target *target,
					  uint32_t gate, const void *ip, struct record *record,
					  uint64_t size)
{
	if (target->selector &&
	    !selector_accepts(target->selector, self, ip, record->scalars, record->pieces))
		return;
	if (target->contexts && target->contexts->sources & context_bit(CONTEXT_CALLSTACK))
		write_with_callstack(self, target, gate, ip, *record, size);
	else
		write_with_contexts(self, target, gate, ip, 0, record, size);
	if (target->urgent && target->ring_count) {
		/* Orders the head before `sleeping`, which the daemon sets before it reads heads.
		 */
		atomic_thread_fence(memory_order_seq_cst);
		gate_wake_daemon(target->sink->gate);
	}
}

void targets_write(struct thread *self, const struct route *route, const void *ip,
		   const void *scalars, const struct furrow_piece *pieces)
{
	struct record record;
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
		record.context_size = target->context_size;
		if (UNLIKELY(!target->plain)) {
			write_elaborately(self, target, gate, ip, &record, size);
			continue;
		}
		record.contexts = target->context_size ? thread_identity(self) : NULL;
		write_record(self, target, gate, &record, size);
	} while (++target != end);
}

void furrow_drop(struct furrow_event *event)
{
	struct thread temporary;

	thread_enter_unlisted(&temporary);

	const struct route *route = __atomic_load_n(&event->route, __ATOMIC_ACQUIRE);
	for (uint32_t i = 0; route && i < route->target_count; i++) {
		const struct target *target = &route->targets[i];

		if (LOAD(*LOAD(target->gate_state)) == GATE_CLOSED)
			continue;
		if (target->ring_count)
			ring_count_loss(target->first_ring.shared, RING_LOSS_NO_MEMORY);
		else
			presence_count_unrecorded(target->sink->presence, target->sink->channel.id);
	}
	thread_leave_unlisted();
}
