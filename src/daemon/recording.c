#include "daemon/recording.h"

#include <fcntl.h>

#include "base/os.h"
#include "daemon/crashes.h"
#include "daemon/listener.h"

/* Half of the second within which events are promised to be on disk. */
#define DEFAULT_FLUSH_INTERVAL (500 * NS_PER_MS)
#define SHORTEST_INTERVAL NS_PER_MS
/* How often a stopped session looks for processes that have left their rings behind. */
#define STOPPED_INTERVAL (2 * NS_PER_S)

#define MOST_CRASHES_AT_ONCE (1U << 20)

#define FOR_EACH_CHANNEL(channel, sources) \
	for (struct recorded_channel *channel = (sources).channels; channel; \
	     channel = channel->next)

/* Restarts the timer if it is due, or so nearly due that it is not worth a wake-up of its own. */
static bool timer_fires(uint64_t *deadline, uint64_t period_us, uint64_t now, uint64_t *next)
{
	const uint64_t period = LARGER(period_us * 1000, SHORTEST_INTERVAL);
	const bool fires = period_us && *deadline <= now + period / 16;

	if (fires)
		*deadline = now + period;
	if (period_us)
		*next = SMALLER(*next, *deadline);
	return fires;
}

static uint64_t lane_fill(const struct lane *lane)
{
	const uint64_t head = round_down(LOAD(lane->ring.shared->head), RECORD_ALIGNMENT);

	return SMALLER(head - lane->position, lane->ring.size);
}

static uint64_t threshold(const struct source *source, const struct lane *lane)
{
	return source->channel->config.flags & CHANNEL_URGENT ? 0
							      : ring_wake_threshold(&lane->ring);
}

struct relay_to_listener {
	struct inspector inspector;
	uint64_t session;
	struct tally *tally;
};

static bool tell_listener(struct inspector *inspector, const struct inspected *event)
{
	const struct relay_to_listener *relay = (const void *)inspector;

	listener_event(relay->session, &(struct seen_event){ &event->class->described, event->body,
							     event->pieces, event->time });
	relay->tally->recorded++;
	return false;
}

/* A trace that is about to be left has to show its loss, even if the spool is full. */
static void set_urgency(struct recording *recording, bool leaving)
{
	if (recording->outlet)
		recording->outlet->urgency = !recording_is_active(recording) ? URGENCY_FINAL
					     : leaving			     ? URGENCY_SETTLING
									     : URGENCY_NONE;
}

static enum drain_depth depth_for(const struct recording *recording, const struct source *source)
{
	const struct recorded_channel *channel = source->channel;

	if (channel->flush_due || source->schema->ended)
		return DRAIN_SETTLE;
	return channel->poll_due || recording->tap.tails ||
			       channel->config.flags & (CHANNEL_KERNEL | CHANNEL_URGENT)
		       ? DRAIN_ALL
		       : DRAIN_BULK;
}

static bool is_worth_draining(const struct lane *lane, uint64_t fill, enum drain_depth depth)
{
	return fill > (depth == DRAIN_BULK ? ring_wake_threshold(&lane->ring) / 2 : 0);
}

static uint64_t measure_fill(struct source *source, const struct lane *lane)
{
	const uint64_t fill = lane_fill(lane);

	source->channel->peak_fill = LARGER(source->channel->peak_fill, fill);
	return fill;
}

static void visit_lane(struct recording *recording, struct source *source, struct lane *lane)
{
	struct relay_to_listener relay = { { tell_listener, false },
					   recording->id,
					   &source->channel->tally };
	const enum drain_depth depth = depth_for(recording, source);
	const uint64_t fill = measure_fill(source, lane);

	/* An ended process's trace is about to be left, and its count of loss is more urgent here.
	 */
	if (TAKE(lane->with_crew, false) && !source->schema->ended)
		return;
	if (!recording_drains(recording)) {
		drain_count_losses(&recording->drain, source, lane);
		tap_read_lane(&recording->tap, source, lane);
	} else if (depth == DRAIN_SETTLE || is_worth_draining(lane, fill, depth)) {
		drain_lane(&recording->drain, source, lane, depth,
			   recording->listened ? &relay.inspector
					       : tap_inspector(&recording->tap, source, lane));
	}
}

/* Tails and listeners take events in the recorder's thread only. */
static void share_out(struct recording *recording, bool thorough)
{
	if (!recording->sources.output || recording->listened || recording->tap.everyone)
		return;
	LIST_FOR_EACH(source, recording->sources.first) {
		const enum drain_depth depth = depth_for(recording, source);

		LIST_FOR_EACH(lane, source->lanes) {
			const uint64_t fill = measure_fill(source, lane);

			if (is_worth_draining(lane, fill, depth))
				crew_add_lane(&recording->crew, source, lane, fill, depth);
		}
	}
	set_urgency(recording, thorough);
	crew_drain(&recording->crew, &recording->sources, &recording->drain);
}

static bool has_new_crashes(const struct source *source)
{
	return LOAD(source->file->crashes) != LOAD(source->file->crashes_seen);
}

/* What has been seen is noted in the file, so that the next daemon finds the rest. */
static void count_crashes(struct recording *recording, struct source *source)
{
	const uint32_t crashes = LOAD_ACQUIRE(source->file->crashes);
	const uint32_t fresh = crashes - LOAD(source->file->crashes_seen);

	if (!fresh)
		return;
	STORE(source->file->crashes_seen, crashes);
	/* More can only be damage. */
	if (fresh > MOST_CRASHES_AT_ONCE)
		return;
	recording->crashes += fresh;
	if (!recording_drains(recording))
		crashes_announce();
}

static void visit_all(struct recording *recording, bool thorough)
{
	struct sources *sources = &recording->sources;

	sources->starved = recording->drain.starved = false;
	tap_begin_round(&recording->tap, sources, &recording->drain, recording_drains(recording));
	tap_hold_back(&recording->tap, kernel_feeds_horizon(&recording->kernel));
	sources_refresh(sources, thorough);
	share_out(recording, thorough);
	LIST_FOR_EACH(source, sources->first) {
		set_urgency(recording, thorough || source->schema->ended);
		LIST_FOR_EACH(lane, source->lanes)
			visit_lane(recording, source, lane);
		count_crashes(recording, source);
	}
	tap_end_round(&recording->tap, sources);
	if (!recording->drain.starved)
		sources_retire(sources, !recording_drains(recording));
	if (TAKE(recording->bytes_announced, recording->drain.packer.bytes) !=
		    recording->drain.packer.bytes &&
	    sources->output)
		listener_consumed(recording_session(recording), recording->bytes_announced);
}

/* Also takes all that the kernel has now, which may be many times what the rings hold. */
static void visit_to_the_end(struct recording *recording, bool thorough)
{
	kernel_feeds_request(&recording->kernel);
	do {
		kernel_feeds_pump(&recording->kernel, true);
		visit_all(recording, thorough);
		STORE(*recording->drain.heartbeat, os_monotonic_ns());
	} while (recording->kernel.behind);
}

uint64_t recording_step(struct recording *recording)
{
	struct sources *sources = &recording->sources;
	const uint64_t now = os_monotonic_ns();
	uint64_t next = UINT64_MAX;

	FOR_EACH_CHANNEL(channel, *sources) {
		const struct channel_config *config = &channel->config;
		const uint64_t flush_us = config->switch_timer_us ?: DEFAULT_FLUSH_INTERVAL / 1000;
		const bool drains = recording_drains(recording);
		/* Only what has left the kernel can be recovered after a crash. */
		const bool flushes = drains || config->flags & CHANNEL_KERNEL;

		channel->flush_due =
			timer_fires(&channel->next_flush, flushes ? flush_us : 0, now, &next);
		channel->poll_due = timer_fires(&channel->next_poll,
						drains ? config->read_timer_us : 0, now, &next);
	}
	if (recording->tap.tails)
		kernel_feeds_request(&recording->kernel);
	kernel_feeds_pump(&recording->kernel, false);
	visit_all(recording, false);
	crew_rest(&recording->crew, !recording_is_active(recording));

	const uint64_t next_beacon = beacon_step(recording);
	if (!recording_is_active(recording))
		return SMALLER(next_beacon,
			       sources_await_deaths(sources) ? now + STOPPED_INTERVAL : UINT64_MAX);
	next = SMALLER(next, next_beacon);

	FOR_EACH_CHANNEL(channel, *sources)
		if (timer_fires(&channel->next_monitor, channel->config.monitor_timer_us, now,
				&next))
			listener_usage(recording_session(recording), &channel->config,
				       TAKE(channel->peak_fill, 0),
				       ring_size(&channel->config.geometry));

	const uint64_t next_rotation = rotation_step(recording);
	const uint64_t next_round = tap_next_round(&recording->tap);
	return SMALLER(next, SMALLER(next_rotation, next_round));
}

bool recording_is_behind(const struct recording *recording)
{
	if (recording->drain.starved)
		return false;
	if (recording->kernel.behind)
		return true;
	LIST_FOR_EACH(source, recording->sources.first)
		if (has_new_crashes(source))
			return true;
	LIST_FOR_EACH(source, recording_drains(recording) ? recording->sources.first : NULL)
		LIST_FOR_EACH(lane, source->lanes)
			if (lane_fill(lane) > threshold(source, lane))
				return true;
	return false;
}

static bool is_starved(const struct recording *recording)
{
	return recording->drain.starved || recording->sources.starved;
}

bool recording_flush(struct recording *recording)
{
	FOR_EACH_CHANNEL(channel, recording->sources)
		channel->flush_due = true;
	visit_to_the_end(recording, false);
	return !is_starved(recording);
}

bool recording_sync(struct recording *recording)
{
	struct sources *sources = &recording->sources;

	clock_map_sample(&recording->drain.clock);
	FOR_EACH_CHANNEL(channel, *sources) {
		channel->flush_due = true;
		channel->tally.unsaved_bytes = 0;
	}
	visit_to_the_end(recording, true);
	if (is_starved(recording))
		visit_to_the_end(recording, true);
	LIST_FOR_EACH(source, recording_drains(recording) ? NULL : sources->first)
		LIST_FOR_EACH(lane, source->lanes)
			source->channel->tally.unsaved_bytes += lane_unsaved_bytes(lane);
	return !is_starved(recording);
}

void recording_write_metadata(struct recording *recording)
{
	struct drain *drain = &recording->drain;

	LIST_FOR_EACH(schema, recording->sources.output ? recording->sources.schemas : NULL) {
		if (!ctf_trace_sync(&schema->output, &drain->output_error))
			drain->output_failing = true;
		ctf_trace_commit(&schema->output);
	}
}

void recording_start_chunk(struct recording *recording)
{
	struct sources *sources = &recording->sources;

	ctf_folder_forget(&sources->kernel_chunk);
	ctf_folder_forget(&sources->chunk);
	LIST_FOR_EACH(schema, sources->schemas)
		ctf_trace_forget(&schema->output);
	LIST_FOR_EACH(source, sources->first)
		LIST_FOR_EACH(lane, source->lanes) {
			/* The next chunk shows the loss that this one could not. */
			LIST_FOR_EACH(stream, lane->streams)
				lane->unreported_losses +=
					stream->ctf.discarded - stream->ctf.discarded_on_disk;
			lane_streams_free(&lane->streams);
		}
	rotation_restart(recording);
	if (recording_is_active(recording))
		recording_write_metadata(recording);
}

static void discard_all(struct recording *recording)
{
	kernel_feeds_request(&recording->kernel);
	do {
		LIST_FOR_EACH(source, recording->sources.first)
			LIST_FOR_EACH(lane, source->schema->key.kernel ? source->lanes : NULL)
				drain_discard(&recording->drain, source, lane);
		kernel_feeds_pump(&recording->kernel, true);
		STORE(*recording->drain.heartbeat, os_monotonic_ns());
	} while (recording->kernel.behind);
	LIST_FOR_EACH(source, recording->sources.first)
		LIST_FOR_EACH(lane, source->lanes)
			drain_discard(&recording->drain, source, lane);
}

bool recording_clear(struct recording *recording, struct error *error)
{
	struct sources *sources = &recording->sources;

	/* Tails see what is about to be thrown away. */
	if (recording->tap.tails)
		visit_to_the_end(recording, true);

	const bool had_chunk = sources_have_chunk(sources);
	if (had_chunk && recording->outlet &&
	    !outlet_retire_chunk(recording->outlet, sources, NULL, error))
		return false;
	tap_forget_losses(&recording->tap);
	sources_refresh(sources, true);
	discard_all(recording);
	sources_retire(sources, false);
	FOR_EACH_CHANNEL(channel, *sources)
		recording->drain.journal->channels[channel->slot].tally = channel->tally =
			(struct tally){ 0 };
	if (sources->kernel_chunk.path)
		os_remove_tree(AT_FDCWD, sources->kernel_chunk.path);
	if (sources->chunk.path)
		os_remove_tree(AT_FDCWD, sources->chunk.path);
	recording->drain.output_failing = false;
	recording->drain.output_error.code = NULL;
	recording_start_chunk(recording);
	if (had_chunk)
		recording_write_metadata(recording);
	return true;
}

void recording_resample_clock(struct recording *recording)
{
	struct sources *sources = &recording->sources;

	sources->origin->clock_offset_ns = clock_real_offset();
	LIST_FOR_EACH(schema, sources->schemas)
		schema->metadata.revision++;
	if (sources_have_chunk(sources))
		recording_write_metadata(recording);
}
