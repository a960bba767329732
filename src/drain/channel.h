/* What is fixed about a channel, and what has become of its events. */
#pragma once

#include "shm/state.h"

enum {
	/* A channel's name starts the names of its files. */
	MAX_CHANNEL_NAME = 200,
	MAX_EVENT_NAME = 255,
};

struct channel_config {
	uint64_t id;
	char name[MAX_CHANNEL_NAME + 1];
	struct ring_geometry geometry;
	uint32_t cpus;
	uint32_t flags; /* enum channel_flag */
	uint64_t blocking_timeout_us;
	/* Zero turns each of these off. */
	uint64_t switch_timer_us;
	uint64_t read_timer_us;
	uint64_t monitor_timer_us;
	uint64_t tracefile_size; /* At least 4 KiB. */
	uint64_t tracefile_count;
};

static inline struct ring_geometry channel_ring_geometry(const struct channel_config *config)
{
	struct ring_geometry geometry = config->geometry;

	/* As much as the drain takes at a time, which stays in the processor's cache. */
	if (config->flags & CHANNEL_STAGED) {
		geometry.block_size = 64 << 10;
		geometry.block_count = 4;
	}
	return geometry;
}

/* The first causes are those that writers count. */
enum loss {
	LOSS_RING_FULL = RING_LOSS_FULL,
	LOSS_TOO_LARGE = RING_LOSS_TOO_LARGE,
	LOSS_NO_MEMORY = RING_LOSS_NO_MEMORY,
	LOSS_DAMAGED,
	LOSS_OUTPUT,
	LOSS_CAUSES
};

struct tally {
	uint64_t recorded;
	uint64_t descriptions; /* Of those, the ones with which a process describes itself. */
	uint64_t lost[LOSS_CAUSES];
	uint64_t overwritten_blocks;
	uint64_t late;
	uint64_t expired_files; /* Removed to keep to the tracefile count. */
	uint64_t unsaved_bytes; /* In the rings, and in no snapshot. */
	uint64_t largest_lost;
	char largest_lost_name[MAX_EVENT_NAME + 1];
};

/* A channel as its recorder has it. */
struct recorded_channel {
	struct recorded_channel *_Atomic next;
	struct channel_config config;
	uint64_t slot; /* In the journal. */
	/* The recorder's thread only. */
	struct tally tally;
	uint64_t next_flush, next_poll, next_monitor;
	bool flush_due, poll_due;
	uint64_t peak_fill;  /* Of any of its rings, in this period of the monitor timer. */
	uint64_t round_fill; /* Brought by the current round of its kernel feed. */
	/* Under the recorder's lock. */
	struct tally published;
	_Atomic bool tailed; /* Tails have taken events that no tally counts. */
};

/* For damage that is met again and again, such as a file that was cut short. */
static inline void tally_note_damage(struct tally *tally)
{
	tally->lost[LOSS_DAMAGED] += !tally->lost[LOSS_DAMAGED];
}
