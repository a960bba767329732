/*
 * The write path: from a call site to a ring. It takes no lock, and apart from a thread's first
 * event, the wake-up of the daemon, blocking and some contexts makes no system call.
 */
#include "base/os.h"
#include "shm/ticks.h"
#include "tracer/blocking.h"
#include "tracer/callstack.h"
#include "tracer/room.h"
#include "tracer/route.h"
#include "tracer/rseq.h"
#include "tracer/screen.h"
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

static OUT_OF_LINE void write_to_targets(struct thread *self, const struct route *route,
					 const void *ip, const void *scalars,
					 const struct furrow_piece *pieces)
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

static ALWAYS_INLINE bool has_identity_for(const struct thread *self, const struct shortcut *way)
{
	return LIKELY(!way->identity_size) || self->identity.pid;
}

/* What the pieces add to a record. False if that is too much for a shortcut. */
static ALWAYS_INLINE bool measure(const struct furrow_piece *pieces, uint32_t count,
				  uint64_t *bytes)
{
	for (*bytes = 0; count; count--, pieces++) {
		if (UNLIKELY(pieces->size >= RING_MAX_STRIDE))
			return false;
		*bytes += sizeof(uint32_t) + pieces->size;
	}
	return true;
}

static OUT_OF_LINE bool commit_pieces(const struct thread *self, const struct route *route,
				      const void *ip, const void *scalars,
				      const struct furrow_piece *pieces)
{
	uint64_t bytes;

	return measure(pieces, route->piece_count, &bytes) &&
	       rseq_commit_pieces(self, &route->shortcut, ip, scalars, pieces,
				  pieces + route->piece_count, bytes);
}

static ALWAYS_INLINE bool take_later_shortcut(const struct thread *self, const struct route *route,
					      const void *ip, const void *scalars,
					      const struct furrow_piece *pieces)
{
	const struct shortcut *way = &route->shortcut;
	const uint32_t gate = LOAD(*LOAD(way->later_gate_state));
	uint64_t bytes;

	if (gate == GATE_CLOSED || !has_identity_for(self, way))
		return false;
	if ((int32_t)self->rseq->cpu_id >= 0)
		return gate == GATE_TICKS && commit_pieces(self, route, ip, scalars, pieces);
	return measure(pieces, route->piece_count, &bytes) &&
	       spare_take_shortcut(self, way, route->targets[0].sink, gate, ip, scalars, pieces,
				   pieces + route->piece_count, bytes);
}

/* Null unless the event has a route whose filter, if any, accepts it. */
static ALWAYS_INLINE const struct route *route_for(struct thread *self,
						   const struct furrow_event *event, const void *ip,
						   const void *scalars,
						   const struct furrow_piece *pieces)
{
	const struct route *route = __atomic_load_n(&event->route, __ATOMIC_ACQUIRE);

	if (route && UNLIKELY(route->selector) &&
	    !selector_accepts(route->selector, self, ip, scalars, pieces))
		return NULL;
	return route;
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

	const struct route *route = route_for(self, event, ip, scalars, pieces);
	if (route)
		write_to_targets(self, route, ip, scalars, pieces);
	if (self == &temporary)
		thread_leave_unlisted();
}

static OUT_OF_LINE void emit_in_full(struct furrow_event *event, const void *ip,
				     const void *scalars, const struct furrow_piece *pieces)
{
	struct thread *self = thread_self;

	if (UNLIKELY(LOAD(self->state) != THREAD_IDLE)) {
		emit_unusually(event, ip, scalars, pieces);
		return;
	}
	thread_enter(self);

	const struct route *route = route_for(self, event, ip, scalars, pieces);
	if (route && !take_later_shortcut(self, route, ip, scalars, pieces))
		write_to_targets(self, route, ip, scalars, pieces);
	thread_leave(self);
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

static OUT_OF_LINE void emit_call_in_full(const struct call *call)
{
	emit_in_full(call->event, call->ip, call->scalars, call->pieces);
}

static OUT_OF_LINE void commit_pieces_and_leave(struct thread *self, const struct route *route,
						const struct call *call)
{
	const bool written = commit_pieces(self, route, call->ip, call->scalars, call->pieces);

	thread_leave(self);
	if (UNLIKELY(!written))
		emit_call_in_full(call);
}

static ALWAYS_INLINE void emit_pieces(const struct call *call)
{
	struct thread *self = thread_self;

	if (LIKELY(LOAD(self->state) == THREAD_IDLE)) {
		const struct furrow_event *event = call->event;
		const struct furrow_piece *pieces = call->pieces;
		thread_enter(self);

		const struct route *route = __atomic_load_n(&event->route, __ATOMIC_ACQUIRE);
		if (LIKELY(route && LOAD(*LOAD(route->shortcut.pieces_gate_state)) == GATE_TICKS &&
			   has_identity_for(self, &route->shortcut))) {
			if (UNLIKELY(route->piece_count != 1)) {
				commit_pieces_and_leave(self, route, call);
				return;
			}
			if (LIKELY(pieces->size < RING_MAX_STRIDE &&
				   rseq_commit_one_piece(self, &route->shortcut, call))) {
				thread_leave(self);
				return;
			}
		}
		thread_leave(self);
	}
	emit_call_in_full(call);
}

void furrow_emit(struct furrow_event *event, const void *ip, const void *scalars,
		 const struct furrow_piece *pieces)
{
	const struct filter_screen *screen = screen_of(event);
	uint64_t word;

	if (LIKELY(!screen)) {
		emit_pieces(&(struct call){ event, ip, scalars, pieces });
		return;
	}
	memcpy(&word, (const char *)scalars + screen->word * sizeof(word), sizeof(word));
	if (UNLIKELY(filter_screen_passes(screen, word)))
		emit_in_full(event, ip, scalars, pieces);
}

static OUT_OF_LINE void emit_words_in_full(struct furrow_event *event, const void *ip,
					   word_pair low, word_pair high)
{
	static const struct furrow_piece no_pieces[1];
	const word_pair words[] = { low, high };

	emit_in_full(event, ip, words, no_pieces);
}

static ALWAYS_INLINE bool take_shortcut(const struct thread *self, const struct shortcut *way,
					const void *ip, word_pair low, word_pair high)
{
	if (UNLIKELY(LOAD(*LOAD(way->gate_state)) != GATE_TICKS))
		return false;
	if (LIKELY(!way->context_size))
		return rseq_commit_words(self, way, low, high);
	return has_identity_for(self, way) &&
	       rseq_commit_identity_and_words(self, way, ip, low, high);
}

static ALWAYS_INLINE void emit_words(struct furrow_event *event, const void *ip, word_pair low,
				     word_pair high)
{
	struct thread *self = thread_self;

	if (LIKELY(LOAD(self->state) == THREAD_IDLE)) {
		thread_enter(self);

		const struct route *route = __atomic_load_n(&event->route, __ATOMIC_ACQUIRE);
		if (LIKELY(route && take_shortcut(self, &route->shortcut, ip, low, high))) {
			thread_leave(self);
			return;
		}
		thread_leave(self);
	}
	emit_words_in_full(event, ip, low, high);
}

void furrow_emit_words(struct furrow_event *event, const void *ip, uint64_t w0, uint64_t w1,
		       uint64_t w2, uint64_t w3)
{
	const struct filter_screen *screen = screen_of(event);

	if (screen) {
		uint64_t word = w0;

		if (UNLIKELY(screen->word))
			word = screen->word == 1 ? w1 : screen->word == 2 ? w2 : w3;
		if (LIKELY(!filter_screen_passes(screen, word)))
			return;
	}
	emit_words(event, ip, (word_pair){ w0, w1 }, (word_pair){ w2, w3 });
}
