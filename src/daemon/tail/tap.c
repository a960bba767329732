#include "daemon/tail/tap.h"

#include <string.h>
#include <sys/eventfd.h>

#include "base/os.h"
#include "daemon/tail/tail.h"
#include "drain/gate.h"

#define ROUND_INTERVAL (40 * NS_PER_MS)
/* Writers do not wake the daemon for a ring that overwrites, so a busy one is polled. */
#define BUSY_INTERVAL NS_PER_MS
/* How long after its timestamp an event may reach its ring, and still be shown in order. */
#define COMMIT_DELAY (20 * NS_PER_MS)
#define LEAST_ROOM (64 * KIB)

void tap_attach(struct tap *tap, struct tail *tail, struct shm_gate *gate)
{
	tail->gate = gate;
	tail->next = tap->arrivals;
	while (!atomic_compare_exchange_weak(&tap->arrivals, &tail->next, tail))
		;
	gate_ring_doorbell(gate);
}

/* Returns false if the tail has no room for the metadata. */
static bool describe(struct tap *tap, struct tail *tail)
{
	struct schema_tap *state = &tap->schema->tap;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!tail_has_room(tail, tap->schema->metadata.declarations.size))
		return false;
	if (!state->number)
		state->number = ++tap->traces_numbered;
	buffer_append(&text, &state->number, sizeof(state->number));
	ctf_metadata_render(&tap->schema->metadata, &text);

	char *payload = text.failed ? NULL : tail_add_frame(tail, TAIL_METADATA, text.size);
	if (!payload)
		return false;
	memcpy(payload, text.data, text.size);
	state->current |= tail->bit;
	state->known |= tail->bit;
	return true;
}

static void copy_event(struct tap *tap, struct tail *tail, const struct inspected *event)
{
	const struct event_class *class = event->class;
	const size_t size = sizeof(struct tail_event) + event->event_size;
	char *payload = NULL;

	if (tail_has_room(tail, size) &&
	    (tap->schema->tap.current & tail->bit || describe(tap, tail)))
		payload = tail_add_frame(tail, TAIL_EVENT, size);
	if (!payload) {
		tail->unposted.missed++;
		return;
	}

	const struct tail_event header = { *tap->ring_time, tap->schema->tap.number,
					   class->stream_class->id, class->id, event->cpu };
	payload = mempcpy(payload, &header, sizeof(header));
	if (class->codec.verbatim)
		memcpy(payload, event->body, event->event_size);
	else
		codec_write(&class->codec, &tap->drain->scratch, payload);
	/* Even an event that came late needs a mark after it. */
	tail->latest = LARGER(tail->latest, LARGER(header.time, tail->marked + 1));
}

static bool admit(struct inspector *inspector, const struct inspected *event)
{
	struct tap *tap = (struct tap *)inspector;
	struct schema *schema = tap->schema;

	/* As in the trace, time never goes back within a ring. */
	*tap->ring_time = LARGER(*tap->ring_time, event->time);
	if (TAKE(schema->tap.revision, schema->metadata.revision) != schema->metadata.revision)
		schema->tap.current = 0;
	LIST_FOR_EACH(tail, tap->tails)
		if (tap->audience & tail->bit)
			copy_event(tap, tail, event);
	return inspector->looks_on;
}

static struct inspector *aim(struct tap *tap, struct source *source, uint32_t audience,
			     uint64_t *ring_time, bool looks_on)
{
	tap->inspector = (struct inspector){ admit, looks_on };
	tap->schema = source->schema;
	tap->audience = audience;
	tap->ring_time = ring_time;
	return &tap->inspector;
}

struct inspector *tap_inspector(struct tap *tap, struct source *source, struct lane *lane)
{
	return tap->everyone ? aim(tap, source, tap->everyone, &lane->tapped_time, true) : NULL;
}

/* Keeps a ring that nothing drains from filling. Its newest events stay, for snapshots. */
static void make_room(struct tap *tap, struct source *source, struct lane *lane)
{
	const struct ring *ring = &lane->ring;

	if (ring->overwrite || lane->tapped - lane->position <= ring->size / 2)
		return;

	const uint64_t kept = round_down(lane->tapped - ring->size / 4, ring->block_size);
	drain_skip(tap->drain, source, lane,
		   lane->tapped - kept <= ring->size / 2 ? kept : lane->tapped);
}

void tap_read_lane(struct tap *tap, struct source *source, struct lane *lane)
{
	if (!tap->tails)
		return;

	const uint32_t regulars = tap->everyone & ~tap->newcomers;
	const uint64_t from = LARGER(lane->tapped, lane->position);
	struct tally tally = { 0 }, history = { 0 };
	uint64_t time = 0;

	if (regulars)
		lane->tapped =
			drain_peek(tap->drain, source, lane, from, UINT64_MAX,
				   aim(tap, source, regulars, &lane->tapped_time, false), &tally);
	if (tap->newcomers) {
		const uint64_t end =
			drain_peek(tap->drain, source, lane, lane->position,
				   regulars ? lane->tapped : UINT64_MAX,
				   aim(tap, source, tap->newcomers, &time, false), &history);

		if (!regulars)
			lane->tapped = end;
	}
	tap->damaged += tally.lost[LOSS_DAMAGED];
	tap->overwritten += tally.overwritten_blocks;
	tap->busy |= lane->tapped - from > lane->ring.size / 256;
	if (tap->tails->frees_rings) {
		if (lane->tapped > LARGER(lane->position, lane->ring.size)) /* Past the origin. */
			source->channel->tailed = true;
		lane->saved_position = lane->tapped;
		make_room(tap, source, lane);
	}
}

/* What has kept events from the tails. A failing output has not. */
static struct tail_loss total_loss(const struct tap *tap, const struct sources *sources)
{
	struct tail_loss total = { .lost = tap->damaged, .overwritten = tap->overwritten };

	for (const struct recorded_channel *channel = sources->channels; channel;
	     channel = channel->next) {
		for (int cause = 0; cause < LOSS_CAUSES; cause++)
			total.lost += cause == LOSS_OUTPUT ? 0 : channel->tally.lost[cause];
		total.overwritten += channel->tally.overwritten_blocks;
	}
	return total;
}

static uint64_t total_drained(const struct sources *sources)
{
	uint64_t total = 0;

	for (const struct recorded_channel *channel = sources->channels; channel;
	     channel = channel->next)
		total += channel->tally.recorded + channel->tally.lost[LOSS_OUTPUT];
	return total;
}

static void welcome(struct tap *tap, struct sources *sources, struct tail *tail, bool drains)
{
	const struct tail_loss before = total_loss(tap, sources);

	LIST_FOR_EACH(schema, sources->schemas) {
		schema->tap.current &= ~tail->bit;
		schema->tap.known &= ~tail->bit;
	}
	/* A tail that is shown the session's past is also told what is missing from it. */
	tail->lost_seen = drains ? before.lost : tap->damaged;
	tail->overwritten_seen = before.overwritten;
	tail->next = TAKE(tap->tails, tail);
	tap->newcomers |= tail->bit;
}

void tap_begin_round(struct tap *tap, struct sources *sources, struct drain *drain, bool drains)
{
	if (!tap->tails && !LOAD(tap->arrivals))
		return;
	tap->drain = drain;
	tap->everyone = tap->newcomers = tap->stalled = 0;
	tap->drained_before = total_drained(sources);
	tap->busy = false;
	for (struct tail *tail = atomic_exchange(&tap->arrivals, NULL); tail;)
		welcome(tap, sources, TAKE(tail, tail->next), drains);
	for (struct tail **link = &tap->tails; *link;) {
		if ((*link)->left || (*link)->broken) {
			tail_let_go(TAKE(*link, (*link)->next));
		} else {
			/* The drain counts for a full queue, so that it costs nothing for each
			 * event. */
			if (drains && !tail_has_room(*link, LEAST_ROOM))
				tap->stalled |= (*link)->bit;
			else
				tap->everyone |= (*link)->bit;
			link = &(*link)->next;
		}
	}
	tap->newcomers &= tap->everyone;
	tap->horizon = LOAD(drain->gate->state) == GATE_CLOSED ? UINT64_MAX
							       : os_monotonic_ns() - COMMIT_DELAY;
}

void tap_hold_back(struct tap *tap, uint64_t time)
{
	if (time != UINT64_MAX)
		tap->horizon = SMALLER(tap->horizon, LARGER(time, COMMIT_DELAY) - COMMIT_DELAY);
}

/* These need no room: there is at most one for each frame that had room. */
static void add_small_frame(struct tail *tail, enum tail_frame_kind kind, const void *value,
			    size_t size)
{
	char *payload = tail_add_frame(tail, kind, size);

	if (payload)
		memcpy(payload, value, size);
}

static uint64_t increase(uint64_t *seen, uint64_t total)
{
	const uint64_t before = TAKE(*seen, total);

	return total > before ? total - before : 0;
}

void tap_end_round(struct tap *tap, struct sources *sources)
{
	if (!tap->tails)
		return;

	const struct tail_loss total = total_loss(tap, sources);
	LIST_FOR_EACH(tail, tap->tails) {
		if (tail->latest > tail->marked) {
			tail->marked = LARGER(tail->marked, SMALLER(tap->horizon, tail->latest));
			add_small_frame(tail, TAIL_MARK, &tail->marked, sizeof(tail->marked));
		}
		LIST_FOR_EACH(schema, sources->schemas) {
			if (!schema->ended || !(schema->tap.known & tail->bit))
				continue;
			schema->tap.known &= ~tail->bit;
			schema->tap.current &= ~tail->bit;
			add_small_frame(tail, TAIL_FORGET, &schema->tap.number,
					sizeof(schema->tap.number));
		}
		if (tap->stalled & tail->bit)
			tail->unposted.missed += total_drained(sources) - tap->drained_before;
		tail->unposted.lost += increase(&tail->lost_seen, total.lost);
		tail->unposted.overwritten += increase(&tail->overwritten_seen, total.overwritten);
		tail_post(tail);
		tail->allowance = 0;
		if (!atomic_exchange(&tail->admitted, true))
			eventfd_write(tail->doorbell, 1);
	}
}

uint64_t tap_next_round(const struct tap *tap)
{
	return tap->tails ? os_monotonic_ns() + (tap->busy ? BUSY_INTERVAL : ROUND_INTERVAL)
			  : UINT64_MAX;
}

void tap_forget_losses(struct tap *tap)
{
	tap->damaged = tap->overwritten = 0;
	LIST_FOR_EACH(tail, tap->tails)
		tail->lost_seen = tail->overwritten_seen = 0;
}

void tap_close(struct tap *tap)
{
	for (struct tail *tail = atomic_exchange(&tap->arrivals, NULL); tail;)
		tail_let_go(TAKE(tail, tail->next));
	while (tap->tails)
		tail_let_go(TAKE(tap->tails, tap->tails->next));
}
