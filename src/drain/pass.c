#include "drain/pass.h"

#include <stdio.h>
#include <time.h>

#include "base/lock.h"
#include "base/os.h"
#include "drain/plain.h"

enum {
	SHORT_COPY = 64
};

_Static_assert((int)SHORT_COPY <= (int)CTF_EVENT_SLACK, "a short copy always writes all its bytes");
_Static_assert((int)PLAIN_SLACK <= (int)SHORT_COPY, "a window has room for both");

/* Recorders take turns at large windows, so that the daemon's memory stays bounded. */
static pthread_mutex_t large_window_turn = PTHREAD_MUTEX_INITIALIZER;

static struct lane_stream *new_stream(const struct pass *pass, const struct stream_class *class)
{
	struct lane_stream *stream = calloc(1, sizeof(*stream));
	char variant[40] = "";

	if (!stream)
		return NULL;
	/* No channel's name has a comma, so no two channels' files can clash. */
	if (class->ordinal || pass->source->ordinal)
		snprintf(variant, sizeof(variant), ",%u.%u", pass->source->ordinal, class->ordinal);
	stream->class = class;
	stream->ctf = (struct ctf_stream){ .trace = pass->trace, .stream_class = class->id };
	if (pass->limit_files) {
		stream->ctf.file_limit =
			round_down(pass->source->channel->config.tracefile_size, CTF_PAGE);
		stream->ctf.file_count = pass->source->channel->config.tracefile_count;
	}
	snprintf(stream->ctf.name, sizeof(stream->ctf.name), "%s%.24s%s_%u",
		 pass->source->channel->config.name, variant,
		 pass->lane->spare_file ? ",spare" : "", pass->lane->index);
	return stream;
}

static void take_outcome(struct pass *pass)
{
	struct drain *lead = pass->drain->lead;
	struct ctf_outcome *outcome = &pass->drain->packer.outcome;
	HOLD_LOCK(&lead->lock);

	if (outcome->failed)
		lead->output_error = outcome->error;
	if (outcome->failed || outcome->written)
		lead->output_failing = TAKE(outcome->failed, false);
	pass->tally->recorded += TAKE(outcome->written, 0);
	pass->tally->lost[LOSS_OUTPUT] += TAKE(outcome->unwritten, 0);
	pass->tally->late += TAKE(outcome->raised, 0);
	pass->tally->expired_files += TAKE(outcome->expired_files, 0);
}

void pass_flush(struct pass *pass)
{
	if (!pass->class)
		return;
	ctf_packer_flush(&pass->drain->packer);
	take_outcome(pass);
}

static void starve(const struct pass *pass)
{
	HOLD_LOCK(&pass->drain->lead->lock);

	pass->drain->lead->starved = true;
}

static void leave_stream(struct pass *pass, bool settle)
{
	struct ctf_packer *packer = &pass->drain->packer;

	if (!TAKE(pass->class, NULL))
		return;
	packer->stream->discarded += TAKE(pass->pending_losses, 0);
	ctf_packer_finish(packer, settle);
	take_outcome(pass);
}

static bool enter_stream(struct pass *pass, const struct stream_class *class)
{
	struct lane_stream **link = pass->streams;

	leave_stream(pass, true);
	while (*link && (*link)->class != class)
		link = &(*link)->next;

	struct lane_stream *stream = *link ? TAKE(*link, (*link)->next) : new_stream(pass, class);
	if (!stream)
		return false;
	stream->next = TAKE(*pass->streams, stream);
	stream->ctf.discarded += TAKE(pass->pending_losses, 0);
	stream->ctf.time = LARGER(stream->ctf.time, pass->drain->journal->time_floor);
	ctf_packer_begin(&pass->drain->packer, &stream->ctf, pass->lane->index);
	if (pass->skipped_blocks && stream->ctf.sequence)
		ctf_packer_skip_packets(&pass->drain->packer, pass->skipped_blocks);
	pass->skipped_blocks = 0;
	pass->class = class;
	return true;
}

static void lose(struct pass *pass, enum loss cause)
{
	pass->tally->lost[cause]++;
	pass->pending_losses++;
}

static inline uint32_t cpu_of(const struct pass *pass, struct shm_record record)
{
	return pass->lane->spare_file ? record.tag >> RECORD_CPU_SHIFT & RECORD_CPU_MASK
				      : pass->lane->index;
}

static const struct event_class *load_class(const struct pass *pass, uint32_t id)
{
	HOLD_LOCK(&pass->drain->lead->lock);

	return source_load_class(pass->source, id);
}

/* Returns false if the record has to wait for the next batch. */
static bool convert_record(struct pass *pass, struct shm_record record, const char *body,
			   uint64_t behind_head)
{
	struct drain *drain = pass->drain;
	const uint32_t id = record.tag & RECORD_CLASS_MASK;
	const struct event_class *class =
		source_known_class(pass->source, id) ?: load_class(pass, id);
	const size_t size = record.size - sizeof(record);
	size_t event_size = size;

	if (UNLIKELY(!class) ||
	    UNLIKELY(class->codec.verbatim ? size != class->codec.fixed_size
					   : !codec_check(&class->codec, body, size,
							  &drain->scratch, &event_size))) {
		lose(pass, !class && errno == ENOMEM ? LOSS_NO_MEMORY : LOSS_DAMAGED);
		return true;
	}
	if (pass->batched && pass->class && ctf_packer_end_batch(&drain->packer, event_size))
		return false;

	const uint64_t time = record.tag & RECORD_MONOTONIC
				      ? clock_map_monotonic(&drain->clock, record.time)
				      : clock_map_ticks(&drain->clock, record.time);
	if (UNLIKELY(pass->inspector) &&
	    !pass->inspector->admit(pass->inspector,
				    &(struct inspected){ class, body, drain->scratch.pieces, time,
							 event_size, behind_head,
							 cpu_of(pass, record) }))
		return true;
	if (UNLIKELY(class->stream_class != pass->class) &&
	    !enter_stream(pass, class->stream_class)) {
		lose(pass, LOSS_NO_MEMORY);
		return true;
	}

	if (UNLIKELY(pass->pending_losses))
		ctf_packer_discard(&drain->packer, TAKE(pass->pending_losses, 0));
	if (pass->lane->spare_file && cpu_of(pass, record) != drain->packer.cpu)
		ctf_packer_set_cpu(&drain->packer, cpu_of(pass, record));

	char *event = ctf_packer_event(&drain->packer, class->id, time, event_size);
	if (UNLIKELY(!event))
		return true;
	pass->tally->descriptions += class->describes_process;
	if (!class->codec.verbatim)
		codec_write(&class->codec, &drain->scratch, event);
	else if (size <= SHORT_COPY / 4)
		memcpy(event, body, SHORT_COPY / 4);
	else if (size <= SHORT_COPY)
		memcpy(event, body, SHORT_COPY);
	else
		memcpy(event, body, size);
	return true;
}

static uint64_t next_gap(const struct pass *pass)
{
	return pass->gaps ? gaps_next(pass->gaps) : UINT64_MAX;
}

/* Converts the ordinary records at the position, if any, that end no later than `limit`. */
static bool convert_plain(struct pass *pass, const char *at, uint64_t limit)
{
	const struct plain_run run = { pass->source, pass->class, &pass->drain->clock,
				       &pass->drain->packer, pass->lane->spare_file != NULL };

	if (!pass->class || pass->inspector || pass->pending_losses)
		return false;
	limit = SMALLER(limit, next_gap(pass));

	const size_t done =
		limit > pass->position ? plain_convert(&run, at, limit - pass->position) : 0;
	pass->position += done;
	return done;
}

/*
 * Converts the whole records in [from, end), where `head` is no earlier than `end`. Unless the pass
 * works in place, the drain's window has a copy of that.
 */
static void convert_window(struct pass *pass, uint64_t from, uint64_t end, uint64_t head)
{
	const struct ring *ring = &pass->lane->ring;
	char *copy = pass->drain->window.data;
	struct shm_record record;

	for (bool after_run = false; pass->position < end;) {
		const uint64_t position = pass->position;
		const uint64_t block_end =
			round_down(position, ring->block_size) + ring->block_size;
		const uint64_t limit = SMALLER(block_end - RECORD_ALIGNMENT, head);
		const char *at = pass->in_place ? ring->data + (position & (ring->size - 1))
						: copy + (position - from);

		after_run = !after_run &&
			    convert_plain(pass, at, SMALLER(block_end - PLAIN_SLACK, end));
		if (after_run)
			continue;

		const uint32_t size = *(const volatile uint32_t *)at;
		if (UNLIKELY(size < sizeof(record) || size > RECORD_MAX_SIZE ||
			     position + size > limit)) {
			/* Any record fits a whole block, so none starts with padding. */
			if (block_end > head || position % ring->block_size == 0 ||
			    (size != RECORD_PADDING && position + sizeof(record) <= limit))
				lose(pass, LOSS_DAMAGED);
			pass->position = SMALLER(block_end, head);
			continue;
		}
		if (UNLIKELY(pass->in_place ? size > pass->copy_size : position + size > end)) {
			pass->cut_off = round_up(size, RECORD_ALIGNMENT);
			return;
		}
		if (pass->in_place)
			at = memcpy(copy, at, size);
		memcpy(&record, at, sizeof(record));
		record.size = size;
		if (UNLIKELY(position + size > next_gap(pass)))
			pass->pending_losses += gaps_take_before(pass->gaps, position + size);
		if (!convert_record(pass, record, at + sizeof(record), head - position)) {
			pass->at_batch_end = true;
			return;
		}
		pass->position += round_up(size, RECORD_ALIGNMENT);
	}
}

void pass_skip_overwritten(struct pass *pass, uint64_t oldest)
{
	const uint64_t block_size = pass->lane->ring.block_size;

	if (oldest <= pass->position)
		return;
	leave_stream(pass, false);

	/* The block that the origin is in never held anything. */
	const uint64_t blocks =
		(oldest - round_down(pass->position + RECORD_ALIGNMENT, block_size)) / block_size;
	pass->skipped_blocks += blocks;
	pass->tally->overwritten_blocks += blocks;
	pass->position = oldest;
}

static void enlarge(struct pass *pass)
{
	struct timespec deadline;

	/* Whoever has the turn may be stuck on a disk. */
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	pass->enlarged = true;
	pass->has_turn = !pthread_mutex_clocklock(&large_window_turn, CLOCK_MONOTONIC, &deadline);
}

bool pass_advance(struct pass *pass, uint64_t head)
{
	const struct ring *ring = &pass->lane->ring;
	struct buffer *window = &pass->drain->window;

	if (pass->position >= head)
		return false;

	const uint64_t from = pass->position;
	const size_t least = TAKE(pass->cut_off, 0);
	const size_t size = SMALLER(head - from, LARGER(pass->window_size, least));

	pass->copy_size = pass->in_place ? SMALLER(size, LARGER((size_t)PASS_WINDOW, least)) : size;
	pass->at_batch_end = false;
	if (pass->copy_size > PASS_WINDOW && !pass->enlarged)
		enlarge(pass);
	window->failed = false;
	if (!buffer_reserve(window, pass->copy_size + SHORT_COPY)) {
		starve(pass);
		return false;
	}
	if (!pass->in_place)
		pass_skip_overwritten(pass, ring_copy_out(ring, from, size, window->data));
	convert_window(pass, from, from + size, head);
	STORE(*pass->drain->heartbeat, os_monotonic_ns());
	return true;
}

uint64_t pass_find_range(struct pass *pass)
{
	const struct ring *ring = &pass->lane->ring;
	const uint64_t head = round_down(LOAD_ACQUIRE(ring->shared->head), RECORD_ALIGNMENT);
	const uint64_t reach = ring->overwrite ? IMPLAUSIBLE_POSITION : ring->size;

	pthread_mutex_lock(&pass->drain->lead->lock);
	pass->source->wasted_bytes = 0;
	pthread_mutex_unlock(&pass->drain->lead->lock);
	/* No honest head goes back, outruns the tail, or gets near the end of its 64 bits. */
	if (head != pass->position && (head - pass->position > reach || head > UINT64_MAX / 2)) {
		lose(pass, LOSS_DAMAGED);
		pass->position = head;
	} else if (ring->overwrite && head != pass->position) {
		pass_skip_overwritten(pass, ring_oldest_intact(ring, head));
	}
	return head;
}

void pass_end(struct pass *pass, bool settle)
{
	const struct lane_stream *last = *pass->streams;
	const bool unsettled = last && last->ctf.discarded != last->ctf.discarded_on_disk;

	if (!pass->class && settle && (pass->pending_losses || unsettled)) {
		HOLD_LOCK(&pass->drain->lead->lock);
		const struct stream_class *class =
			last ? last->class
			     : schema_any_stream_class(pass->source->schema, pass->source->channel);

		if (!class || !enter_stream(pass, class))
			starve(pass);
	}
	leave_stream(pass, settle);
	if (pass->enlarged)
		buffer_free(&pass->drain->window);
	if (pass->has_turn)
		pthread_mutex_unlock(&large_window_turn);
}
