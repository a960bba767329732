/*
 * The feeds of a session's kernel channels. Commands set them up, start and stop them on their own
 * threads, which have the daemon's rights and are never held up by the output. The recorder's
 * thread only pumps.
 */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "drain/channel.h"
#include "kernel/wish.h"

struct fed_channel;

struct kernel_feeds {
	/* These never change. */
	char *rundir;
	const char *folder;
	struct shm_gate *gate;
	bool drains;

	pthread_mutex_t lock; /* For each use of a feed. */
	struct fed_channel *_Atomic first;

	/* The recorder's thread only. */
	uint32_t doorbell_seen;
	bool behind;
};

/* Completes the configuration with the flags that only the recorder knows, and opens the feed. */
bool kernel_feeds_add(struct kernel_feeds *feeds, struct recorded_channel *channel,
		      struct error *error);

/* For an earlier daemon's channel, whose events stay in the kernel until it has its wish again. */
bool kernel_feeds_adopt(struct kernel_feeds *feeds, struct recorded_channel *channel);

/* A null wish removes the channel's instance and probes, until it has a wish again. */
bool kernel_feeds_apply(struct kernel_feeds *feeds, uint64_t channel,
			const struct kernel_wish *wish, struct error *error);

/* Starts them if the gate is open, and else stops them, which cannot fail. */
bool kernel_feeds_follow_gate(struct kernel_feeds *feeds, struct error *error);

void kernel_feeds_dump_state(struct kernel_feeds *feeds);

/* Removes their instances. What the rings hold stays. */
void kernel_feeds_close(struct kernel_feeds *feeds);

/* The rest is for the recorder's thread. */

/* Asks each for a round that begins no earlier than now. */
void kernel_feeds_request(struct kernel_feeds *feeds);

/*
 * Takes a step in each round that is under way, was asked for, or is due by the doorbell or the
 * channel's timers. Sets `behind` if there is more to do once the rings are drained. Without
 * `wait`, it does nothing while a command has the feeds.
 */
void kernel_feeds_pump(struct kernel_feeds *feeds, bool wait);

/* The time before which all the kernel's events are in the rings; UINT64_MAX if all are. */
uint64_t kernel_feeds_horizon(const struct kernel_feeds *feeds);

void kernel_feeds_free(struct kernel_feeds *feeds);
