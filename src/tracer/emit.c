/*
 * Where the write path begins: the screen, and the shortcuts of an event that has one channel.
 * What they decline goes the long way. The path takes no lock, and apart from a thread's first
 * event, the wake-up of the daemon, blocking and some contexts makes no system call.
 */
#include "tracer/rseq.h"
#include "tracer/screen.h"
#include "tracer/spare.h"
#include "tracer/targets.h"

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
		targets_write(self, route, ip, scalars, pieces);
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
		targets_write(self, route, ip, scalars, pieces);
	thread_leave(self);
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
