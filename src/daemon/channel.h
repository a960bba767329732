/* What is fixed about a channel, and what has become of its events. */
#pragma once

#include "shm/layout.h"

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
	uint64_t switch_timer_us;
};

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
	uint64_t lost[LOSS_CAUSES];
	uint64_t overwritten_blocks;
	uint64_t late;
	uint64_t largest_lost;
	char largest_lost_name[MAX_EVENT_NAME + 1];
};

/* A channel as its recorder has it. */
struct recorded_channel {
	struct recorded_channel *_Atomic next;
	struct channel_config config;
	/* The recorder's thread only. */
	struct tally tally;
	uint64_t next_flush;
	/* Under the recorder's lock. */
	struct tally published;
};
