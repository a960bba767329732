#include "daemon/recording.h"

#include <fcntl.h>

#include "base/os.h"

/* Half of the second within which events are promised to be on disk. */
#define DEFAULT_FLUSH_INTERVAL (500 * NS_PER_MS)
#define SHORTEST_FLUSH_INTERVAL NS_PER_MS

static uint64_t flush_interval(const struct recorded_channel *channel)
{
	const uint64_t chosen = channel->config.switch_timer_us * 1000;

	return chosen ? LARGER(chosen, SHORTEST_FLUSH_INTERVAL) : DEFAULT_FLUSH_INTERVAL;
}

static bool holds_more_than(const struct lane *lane, uint64_t bytes)
{
	return LOAD(lane->ring.shared->head) - lane->position > bytes;
}

static void release_spares(struct recording *recording)
{
	AUTO_CLOSE int processes = -1;

	LIST_FOR_EACH(source, recording->sources.first) {
		/* Spare rings come first in the list. */
		if (!source->lanes->spare_file)
			continue;
		if (processes < 0)
			processes = os_open_directory(AT_FDCWD, recording->processes);
		if (processes >= 0)
			source_release_spares(source, processes);
	}
}

static void visit_lanes(struct recording *recording, uint64_t now)
{
	LIST_FOR_EACH(source, recording->sources.first) {
		const bool due = source->channel->next_flush <= now;

		LIST_FOR_EACH(lane, source->lanes)
			if (!recording->sources.output)
				source_count_losses(source, lane);
			else if (due || holds_more_than(lane, ring_wake_threshold(&lane->ring) / 2))
				drain_lane(&recording->drain, source, lane, due);
	}
}

uint64_t recording_step(struct recording *recording)
{
	const uint64_t now = os_monotonic_ns();
	bool any_due = sources_scan(&recording->sources, false);
	uint64_t next = UINT64_MAX;

	visit_lanes(recording, now);
	for (struct recorded_channel *channel = recording->sources.channels; channel;
	     channel = channel->next) {
		if (channel->next_flush <= now) {
			channel->next_flush = now + flush_interval(channel);
			any_due = true;
		}
		next = SMALLER(next, channel->next_flush);
	}
	if (any_due)
		release_spares(recording);
	return recording->sources.output ? next : UINT64_MAX;
}

bool recording_is_behind(const struct recording *recording)
{
	LIST_FOR_EACH(source, recording->sources.output ? recording->sources.first : NULL)
		LIST_FOR_EACH(lane, source->lanes)
			if (holds_more_than(lane, ring_wake_threshold(&lane->ring)))
				return true;
	return false;
}

void recording_sync(struct recording *recording)
{
	struct drain *drain = &recording->drain;

	clock_map_sample(&drain->clock);
	sources_scan(&recording->sources, true);
	visit_lanes(recording, UINT64_MAX);
	LIST_FOR_EACH(schema, recording->sources.output ? recording->sources.schemas : NULL)
		if (!schema->output.path && !ctf_trace_sync(&schema->output, &drain->output_error))
			drain->output_failing = true;
}

static bool snapshot_schema(struct recording *recording, struct schema *schema, const char *path,
			    uint64_t *recorded, struct error *error)
{
	__attribute__((cleanup(ctf_trace_free))) struct ctf_trace trace;
	struct drain *drain = &recording->drain;

	if (!ctf_trace_init(&trace, &schema->metadata, path, schema->subpath))
		return fail_memory(error);
	LIST_FOR_EACH(source, recording->sources.first)
		LIST_FOR_EACH(lane, source->schema == schema ? source->lanes : NULL)
			*recorded += drain_snapshot(drain, source, lane, &trace);
	if (!drain->output_error.code)
		return ctf_trace_sync(&trace, error);
	*error = drain->output_error;
	drain->output_error.code = NULL;
	drain->output_failing = false;
	return false;
}

bool recording_snapshot(struct recording *recording, const char *path, uint64_t *recorded,
			struct error *error)
{
	bool whole = true;

	sources_scan(&recording->sources, true);
	LIST_FOR_EACH(schema, recording->sources.schemas)
		whole &= snapshot_schema(recording, schema, path, recorded, error);
	return whole;
}
