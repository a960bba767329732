#include "drain/drain.h"

#include "base/lock.h"
#include "drain/gate.h"
#include "drain/pass.h"

enum {
	/* Enough of the smallest records to fill the packer's batch. */
	BATCHED_WINDOW = 1 << 20,
	/* A snapshot copies this much before it writes any, to keep ahead of the writers. */
	SNAPSHOT_WINDOW = 4 << 20,
	SNAPSHOT_ATTEMPTS = 4,
};

static void note_file(void *context, const char *path, uint64_t size)
{
	const struct drain *drain = context;

	journal_note_file(drain->undo, path, size);
}

void drain_init_helper(struct drain *drain, struct drain *lead, struct undo_log undo)
{
	drain->lead = lead;
	drain->undo = undo;
	drain->journal = lead->journal;
	drain->heartbeat = lead->heartbeat;
	drain->clock.samples = &lead->journal->clock;
	drain->clock.lock = &lead->lock;
	drain->packer.context = drain;
}

void drain_init(struct drain *drain, struct journal *journal, _Atomic uint64_t *heartbeat)
{
	pthread_mutexattr_t recursive;

	pthread_mutexattr_init(&recursive);
	pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(&drain->lock, &recursive);
	pthread_mutexattr_destroy(&recursive);
	drain->journal = journal;
	drain->heartbeat = heartbeat;
	drain_init_helper(drain, drain, journal_own_log(journal));
}

/* `pending` are losses that are neither in the lane's counts nor in a stream's. */
static void commit(struct drain *drain, const struct source *source, const struct lane *lane,
		   uint64_t pending)
{
	const struct lane_name name = { source->name, lane->index, lane->spare_file != NULL };
	/* A sink has one file for all streams: whoever has the lock has it, and the journal's log.
	 */
	const struct undo_log log =
		source->schema->output.folder.sink ? drain->lead->undo : drain->undo;
	struct shm_ring *shared = lane->ring.shared;
	struct ring_progress progress = {
		.position = lane->position,
		.cleared = lane->cleared,
		.unreported_losses = lane->unreported_losses + lane->gaps.losses + pending,
	};

	memcpy(progress.losses_seen, lane->losses_seen, sizeof(progress.losses_seen));
	LIST_FOR_EACH(stream, lane->streams)
		progress.unreported_losses += stream->ctf.discarded - stream->ctf.discarded_on_disk;
	if (!LOAD(*log.size) && LOAD(shared->tail) == progress.position &&
	    !memcmp(&progress, &shared->progress, sizeof(progress)))
		return;
	journal_commit(drain->journal, log, &name, shared, &progress, source->channel);
	ctf_trace_commit(&source->schema->output);
	if (source->channel->config.blocking_timeout_us)
		gate_announce_progress(drain->lead->gate);
}

/* The channel's tally goes into every commit, so it gets a pass's counts only with their own. */
static void commit_pass(struct pass *pass, struct lane *lane)
{
	HOLD_LOCK(&pass->drain->lead->lock);
	const struct tally more = TAKE(*pass->tally, (struct tally){ 0 });
	struct tally *tally = &pass->source->channel->tally;

	tally->recorded += more.recorded;
	tally->descriptions += more.descriptions;
	for (int cause = 0; cause < LOSS_CAUSES; cause++)
		tally->lost[cause] += more.lost[cause];
	tally->overwritten_blocks += more.overwritten_blocks;
	tally->late += more.late;
	tally->expired_files += more.expired_files;
	lane->position = pass->position;
	commit(pass->drain, pass->source, lane, pass->pending_losses);
	ctf_packer_release_sink(&pass->drain->packer);
}

static uint64_t head_of(const struct lane *lane)
{
	return round_down(LOAD_ACQUIRE(lane->ring.shared->head), RECORD_ALIGNMENT);
}

/* With this tail, a record that ends after the result is refused. */
static uint64_t end_of_room(const struct ring *ring, uint64_t tail)
{
	return round_down(tail + ring->size, ring_stride(ring->block_size)) - RECORD_ALIGNMENT;
}

/* A full ring's head stands still until the tail moves, so that is where its losses are. */
static void note_gap(struct pass *pass, struct lane *lane)
{
	HOLD_LOCK(&pass->drain->lead->lock);
	const uint64_t losses = source_take_losses(pass->source, lane, pass->tally);

	gaps_add(&lane->gaps, head_of(lane), losses);
}

/* Gives the room back, and places the losses on either side of the moment at which it does. */
static void make_room(struct pass *pass, struct lane *lane)
{
	HOLD_LOCK(&pass->drain->lead->lock);
	const struct ring *ring = &lane->ring;
	const uint64_t old_end = end_of_room(ring, lane->position);

	note_gap(pass, lane);
	commit_pass(pass, lane);

	const uint64_t losses = source_take_losses(pass->source, lane, pass->tally);
	const uint64_t head = head_of(lane);
	const bool full_again =
		head + ring_stride(ring->block_size) / 2 > end_of_room(ring, lane->position);
	gaps_add(&lane->gaps, full_again || ring->overwrite ? head : SMALLER(head, old_end),
		 losses);
}

static size_t window_for(const struct channel_config *config, const struct ring *ring,
			 bool in_place)
{
	const uint64_t file_size = round_down(config->tracefile_size, CTF_PAGE);
	/* Writers get their room back a window at a time. */
	const uint64_t wanted = in_place ? SMALLER(ring->size / 4, (uint64_t)BATCHED_WINDOW) : 0;
	const uint64_t window = LARGER(wanted, (uint64_t)PASS_WINDOW);

	/* The journal has room for only a few files in one transaction. */
	return file_size && file_size < window / 4 ? 4 * file_size : window;
}

void drain_lane(struct drain *drain, struct source *source, struct lane *lane,
		enum drain_depth depth, struct inspector *inspector)
{
	const bool in_place = !inspector && !lane->ring.overwrite;
	const size_t window = window_for(&source->channel->config, &lane->ring, in_place);
	const uint64_t may_stay =
		depth == DRAIN_BULK ? ring_wake_threshold(&lane->ring) / 4 * 3 : 0;
	struct tally tally = { 0 };
	struct pass pass = { .drain = drain,
			     .source = source,
			     .lane = lane,
			     .trace = inspector && !inspector->looks_on ? NULL
									: &source->schema->output,
			     .streams = &lane->streams,
			     .inspector = inspector,
			     .limit_files = true,
			     .in_place = in_place,
			     .batched = window > PASS_WINDOW,
			     .window_size = window,
			     .gaps = &lane->gaps,
			     .position = lane->position,
			     .pending_losses = TAKE(lane->unreported_losses, 0),
			     .skipped_blocks = lane->unreported_blocks,
			     .tally = &tally };

	drain->packer.before_write = note_file;
	drain->packer.lock = &drain->lead->lock;
	note_gap(&pass, lane);

	const uint64_t head = pass_find_range(&pass);
	while (pass_advance(&pass, head)) {
		pass_flush(&pass);
		make_room(&pass, lane);
		if (pass.at_batch_end && head - pass.position <= may_stay)
			break;
	}

	/* A head that somebody wrote over may have put a gap where no record will come. */
	pass.pending_losses += head_of(lane) == pass.position
				       ? gaps_clear(&lane->gaps)
				       : gaps_take_before(&lane->gaps, pass.position + 1);
	pass_end(&pass, depth == DRAIN_SETTLE);
	lane->unreported_losses = TAKE(pass.pending_losses, 0);
	lane->unreported_blocks = pass.skipped_blocks;
	commit_pass(&pass, lane);
	drain->packer.before_write = NULL;
	drain->packer.lock = NULL;
}

static void count_losses(struct source *source, struct lane *lane)
{
	lane->unreported_losses += source_take_losses(source, lane, &source->channel->tally);
}

void drain_count_losses(struct drain *drain, struct source *source, struct lane *lane)
{
	count_losses(source, lane);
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

	count_losses(source, lane);
	/* If writers went all the way round while this thread was held up, take what is there now.
	 */
	for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS && !streams; attempt++) {
		const uint64_t head = pass_find_range(&pass);

		if (head > order.reach)
			pass_skip_overwritten(
				&pass, round_down(head - order.reach, lane->ring.block_size));
		while (pass_advance(&pass, head))
			;
	}
	pass.pending_losses += lane->unreported_losses;
	pass_end(&pass, true);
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
			     .window_size = PASS_WINDOW,
			     .position = from,
			     .tally = tally };
	const uint64_t head = pass_find_range(&pass);

	while (pass_advance(&pass, SMALLER(head, to)))
		;
	pass_end(&pass, false);
	return pass.position;
}

void drain_skip(struct drain *drain, struct source *source, struct lane *lane, uint64_t position)
{
	lane->position = position;
	commit(drain, source, lane, 0);
}

void drain_discard(struct drain *drain, struct source *source, struct lane *lane)
{
	count_losses(source, lane);
	lane->unreported_losses = lane->unreported_blocks = 0;
	gaps_clear(&lane->gaps);
	lane->position = lane->cleared = head_of(lane);
	lane_streams_free(&lane->streams);
	source->channel->tally = (struct tally){ 0 };
	commit(drain, source, lane, 0);
}
