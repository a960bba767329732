#include "drain/drain.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "base/os.h"
#include "drain/gate.h"

enum {
	DRAIN_WINDOW = 256 << 10,
	/* A snapshot copies this much before it writes any, to keep ahead of the writers. */
	SNAPSHOT_WINDOW = 4 << 20,
	SNAPSHOT_ATTEMPTS = 4,
	SHORT_COPY = 64,
};

_Static_assert((int)SHORT_COPY <= (int)CTF_EVENT_SLACK, "a short copy always writes all its bytes");

/* Recorders take turns at large windows, so that the daemon's memory stays bounded. */
static pthread_mutex_t large_window_turn = PTHREAD_MUTEX_INITIALIZER;

/* One visit to one ring. */
struct pass {
	struct drain *drain;
	struct source *source;
	const struct lane *lane;
	struct ctf_trace *trace;
	struct lane_stream **streams;
	const struct stream_class *class; /* Of the stream that the packer is in. */
	struct inspector *inspector;
	bool limit_files;
	size_t window_size;
	uint64_t position;
	uint64_t pending_losses; /* Waiting for a stream to be counted in. */
	uint64_t skipped_blocks;
	bool enlarged, has_turn;
	struct tally *tally;
};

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
	struct drain *drain = pass->drain;
	struct ctf_outcome *outcome = &drain->packer.outcome;

	if (outcome->failed)
		drain->output_error = outcome->error;
	if (outcome->failed || outcome->written)
		drain->output_failing = TAKE(outcome->failed, false);
	pass->tally->recorded += TAKE(outcome->written, 0);
	pass->tally->lost[LOSS_OUTPUT] += TAKE(outcome->unwritten, 0);
	pass->tally->late += TAKE(outcome->raised, 0);
	pass->tally->expired_files += TAKE(outcome->expired_files, 0);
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

static inline void convert_record(struct pass *pass, struct shm_record record, const char *body,
				  uint64_t behind_head)
{
	struct drain *drain = pass->drain;
	const struct event_class *class =
		source_class(pass->source, record.tag & RECORD_CLASS_MASK);
	const size_t size = record.size - sizeof(record);
	size_t event_size = size;

	if (UNLIKELY(!class) ||
	    UNLIKELY(class->codec.verbatim ? size != class->codec.fixed_size
					   : !codec_check(&class->codec, body, size,
							  &drain->scratch, &event_size))) {
		lose(pass, !class && errno == ENOMEM ? LOSS_NO_MEMORY : LOSS_DAMAGED);
		return;
	}

	const uint64_t time = record.tag & RECORD_MONOTONIC
				      ? clock_map_monotonic(&drain->clock, record.time)
				      : clock_map_ticks(&drain->clock, record.time);
	if (UNLIKELY(pass->inspector) &&
	    !pass->inspector->admit(pass->inspector,
				    &(struct inspected){ class, body, drain->scratch.pieces, time,
							 event_size, behind_head,
							 cpu_of(pass, record) }))
		return;
	if (UNLIKELY(class->stream_class != pass->class) &&
	    !enter_stream(pass, class->stream_class)) {
		lose(pass, LOSS_NO_MEMORY);
		return;
	}

	if (pass->lane->spare_file && cpu_of(pass, record) != drain->packer.cpu)
		ctf_packer_set_cpu(&drain->packer, cpu_of(pass, record));

	char *event = ctf_packer_event(&drain->packer, class->id, time, event_size);
	if (UNLIKELY(!event))
		return;
	pass->tally->descriptions += class->describes_process;
	if (!class->codec.verbatim)
		codec_write(&class->codec, &drain->scratch, event);
	else if (size <= SHORT_COPY / 4)
		memcpy(event, body, SHORT_COPY / 4);
	else if (size <= SHORT_COPY)
		memcpy(event, body, SHORT_COPY);
	else
		memcpy(event, body, size);
}

/*
 * Converts the whole records in a copy of [from, end), where `head` is no earlier than `end`.
 * Returns the size of a record that is cut off by the copy's end, or zero.
 */
static size_t convert_window(struct pass *pass, const char *copy, uint64_t from, uint64_t end,
			     uint64_t head)
{
	const uint64_t block_size = pass->lane->ring.block_size;
	uint64_t position = pass->position;
	struct shm_record record;
	size_t cut_off = 0;

	while (position < end) {
		const uint64_t block_end = round_down(position, block_size) + block_size;
		const uint64_t limit = SMALLER(block_end - RECORD_ALIGNMENT, head);

		memcpy(&record, copy + (position - from), sizeof(record));
		if (UNLIKELY(record.size < sizeof(record) || record.size > RECORD_MAX_SIZE ||
			     position + record.size > limit)) {
			/* Any record fits a whole block, so none starts with padding. */
			if (block_end > head || position % block_size == 0 ||
			    (record.size != RECORD_PADDING && position + sizeof(record) <= limit))
				lose(pass, LOSS_DAMAGED);
			position = SMALLER(block_end, head);
		} else if (UNLIKELY(position + record.size > end)) {
			cut_off = round_up(record.size, RECORD_ALIGNMENT);
			break;
		} else {
			convert_record(pass, record, copy + (position - from) + sizeof(record),
				       head - position);
			position += round_up(record.size, RECORD_ALIGNMENT);
		}
	}
	pass->position = position;
	return cut_off;
}

static void skip_overwritten(struct pass *pass, uint64_t oldest)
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

/* Converts one window, and returns false at the head or without memory. */
static bool advance(struct pass *pass, uint64_t head, size_t *least)
{
	const struct ring *ring = &pass->lane->ring;
	struct buffer *window = &pass->drain->window;

	if (pass->position >= head)
		return false;

	const uint64_t from = pass->position;
	const size_t size = SMALLER(head - from, LARGER(pass->window_size, *least));
	if (size > DRAIN_WINDOW && !pass->enlarged)
		enlarge(pass);
	window->failed = false;
	if (!buffer_reserve(window, size + SHORT_COPY)) {
		pass->drain->starved = true;
		return false;
	}
	skip_overwritten(pass, ring_copy_out(ring, from, size, window->data));
	*least = convert_window(pass, window->data, from, from + size, head);
	STORE(*pass->drain->heartbeat, os_monotonic_ns());
	return true;
}

/* Returns the head, having moved the position to the first record that is still there. */
static uint64_t find_range(struct pass *pass)
{
	const struct ring *ring = &pass->lane->ring;
	const uint64_t head = round_down(LOAD_ACQUIRE(ring->shared->head), RECORD_ALIGNMENT);
	const uint64_t reach = ring->overwrite ? IMPLAUSIBLE_POSITION : ring->size;

	pass->source->wasted_bytes = 0;
	/* No honest head goes back, outruns the tail, or gets near the end of its 64 bits. */
	if (head != pass->position && (head - pass->position > reach || head > UINT64_MAX / 2)) {
		lose(pass, LOSS_DAMAGED);
		pass->position = head;
	} else if (ring->overwrite && head != pass->position) {
		skip_overwritten(pass, ring_oldest_intact(ring, head));
	}
	return head;
}

static void end_pass(struct pass *pass, bool settle)
{
	const struct lane_stream *last = *pass->streams;
	const bool unsettled = last && last->ctf.discarded != last->ctf.discarded_on_disk;

	if (!pass->class && settle && (pass->pending_losses || unsettled)) {
		const struct stream_class *class =
			last ? last->class
			     : schema_any_stream_class(pass->source->schema, pass->source->channel);

		if (!class || !enter_stream(pass, class))
			pass->drain->starved = true;
	}
	leave_stream(pass, settle);
	if (pass->enlarged)
		buffer_free(&pass->drain->window);
	if (pass->has_turn)
		pthread_mutex_unlock(&large_window_turn);
}

static void note_file(void *journal, const char *path, uint64_t size)
{
	journal_note_file(journal, path, size);
}

void drain_init(struct drain *drain, struct journal *journal, _Atomic uint64_t *heartbeat)
{
	drain->journal = journal;
	drain->clock.samples = &journal->clock;
	drain->packer.context = journal;
	drain->heartbeat = heartbeat;
}

/* `pending` are losses that are neither in the lane's count nor in a stream's. */
static void commit(struct drain *drain, const struct source *source, const struct lane *lane,
		   uint64_t pending)
{
	const struct lane_name name = { source->name, lane->index, lane->spare_file != NULL };
	struct shm_ring *shared = lane->ring.shared;
	struct ring_progress progress = { .position = lane->position,
					  .cleared = lane->cleared,
					  .unreported_losses = lane->unreported_losses + pending };

	memcpy(progress.losses_seen, lane->losses_seen, sizeof(progress.losses_seen));
	LIST_FOR_EACH(stream, lane->streams)
		progress.unreported_losses += stream->ctf.discarded - stream->ctf.discarded_on_disk;
	if (!LOAD(drain->journal->undo_size) && LOAD(shared->tail) == progress.position &&
	    !memcmp(&progress, &shared->progress, sizeof(progress)))
		return;
	journal_commit(drain->journal, &name, shared, &progress, source->channel);
	ctf_trace_commit(&source->schema->output);
	if (source->channel->config.blocking_timeout_us)
		gate_announce_progress(drain->gate);
}

/* The journal has room for only a few files in one transaction. */
static size_t window_for(const struct channel_config *config)
{
	const uint64_t file_size = round_down(config->tracefile_size, CTF_PAGE);

	return file_size && file_size < DRAIN_WINDOW / 4 ? 4 * file_size : DRAIN_WINDOW;
}

void drain_lane(struct drain *drain, struct source *source, struct lane *lane, bool settle,
		struct inspector *inspector)
{
	struct pass pass = { .drain = drain,
			     .source = source,
			     .lane = lane,
			     .trace = inspector && !inspector->looks_on ? NULL
									: &source->schema->output,
			     .streams = &lane->streams,
			     .inspector = inspector,
			     .limit_files = true,
			     .window_size = window_for(&source->channel->config),
			     .position = lane->position,
			     .skipped_blocks = lane->unreported_blocks,
			     .tally = &source->channel->tally };

	/* These losses came before the head that is read next, and are shown after its events. */
	source_count_losses(source, lane);
	drain->packer.before_write = note_file;

	const uint64_t head = find_range(&pass);
	for (size_t least = 0; advance(&pass, head, &least) && pass.position < head;) {
		if (pass.class) {
			ctf_packer_flush(&drain->packer);
			take_outcome(&pass);
		}
		lane->position = pass.position;
		commit(drain, source, lane, pass.pending_losses);
	}

	pass.pending_losses += lane->unreported_losses;
	end_pass(&pass, settle);
	lane->position = pass.position;
	lane->unreported_losses = pass.pending_losses;
	lane->unreported_blocks = pass.skipped_blocks;
	commit(drain, source, lane, 0);
	drain->packer.before_write = NULL;
}

void drain_count_losses(struct drain *drain, struct source *source, struct lane *lane)
{
	source_count_losses(source, lane);
	commit(drain, source, lane, 0);
}

uint64_t drain_copy(struct drain *drain, struct source *source, struct lane *lane,
		    struct copy_order order)
{
	struct lane_stream *streams = NULL;
	struct tally tally = { 0 };
	struct pass pass = { .drain = drain,
			     .source = source,
			     .lane = lane,
			     .trace = order.trace,
			     .streams = &streams,
			     .inspector = order.inspector,
			     .window_size = SNAPSHOT_WINDOW,
			     .position = lane->position,
			     .tally = &tally };

	source_count_losses(source, lane);
	/* If writers went all the way round while this thread was held up, take what is there now.
	 */
	for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS && !streams; attempt++) {
		const uint64_t head = find_range(&pass);

		if (head > order.reach)
			skip_overwritten(&pass,
					 round_down(head - order.reach, lane->ring.block_size));
		for (size_t least = 0; advance(&pass, head, &least);)
			;
	}
	pass.pending_losses += lane->unreported_losses;
	end_pass(&pass, true);
	lane_streams_free(&streams);
	if (order.trace && !drain->output_error.code)
		lane->saved_position = pass.position;
	/* Each snapshot meets the same damage again. */
	uint64_t *damaged = &source->channel->tally.lost[LOSS_DAMAGED];
	*damaged = LARGER(*damaged, tally.lost[LOSS_DAMAGED]);
	return tally.recorded;
}

uint64_t drain_peek(struct drain *drain, struct source *source, const struct lane *lane,
		    uint64_t from, uint64_t to, struct inspector *inspector, struct tally *tally)
{
	struct lane_stream *streams = NULL;
	struct pass pass = { .drain = drain,
			     .source = source,
			     .lane = lane,
			     .streams = &streams,
			     .inspector = inspector,
			     .window_size = DRAIN_WINDOW,
			     .position = from,
			     .tally = tally };
	const uint64_t head = find_range(&pass);

	for (size_t least = 0; advance(&pass, SMALLER(head, to), &least);)
		;
	end_pass(&pass, false);
	return pass.position;
}

void drain_skip(struct drain *drain, struct source *source, struct lane *lane, uint64_t position)
{
	lane->position = position;
	commit(drain, source, lane, 0);
}

void drain_discard(struct drain *drain, struct source *source, struct lane *lane)
{
	source_count_losses(source, lane);
	lane->unreported_losses = lane->unreported_blocks = 0;
	lane->position = lane->cleared =
		round_down(LOAD_ACQUIRE(lane->ring.shared->head), RECORD_ALIGNMENT);
	lane_streams_free(&lane->streams);
	source->channel->tally = (struct tally){ 0 };
	commit(drain, source, lane, 0);
}
