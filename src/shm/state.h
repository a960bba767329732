/*
 * The state file, in which a daemon publishes what applications should record. It is a header and
 * a list of items, and is replaced whole. An item belongs to the session and channel before it.
 * Readers pass over tags that they do not know, and over bytes at the end of an item that they do.
 * Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "shm/layout.h"

enum {
	STATE_MAX_SIZE = 64 << 20
};

struct state_header {
	struct shm_magic magic;
	uint64_t generation; /* Differs between any two states. */
};

enum state_tag {
	STATE_SESSION = 1,
	STATE_CHANNEL,
	STATE_CONTEXT,
	STATE_RULE,
	STATE_EXCLUSION, /* Of the rule before it: a pattern. */
	STATE_FILTER,	 /* Of the rule before it: a program from filter_compile(). */
	STATE_TRACK,	 /* Before the session's channels. */
};

/* Its body follows, padded to a multiple of 8. */
struct state_item {
	uint32_t tag;
	uint32_t size;
};

struct state_session {
	uint64_t id; /* In 16 hex digits, the name of its folder. */
	uint32_t active;
	uint32_t statedump; /* When this changes, processes describe themselves again. */
};

enum track_attribute {
	TRACK_VPID,
	TRACK_VUID,
	TRACK_VGID,
	TRACK_ATTRIBUTES
};

/* Only processes with one of these values record. Without such an item, all do. */
struct state_track {
	uint32_t attribute;
	uint32_t values[];
};

enum channel_flag {
	/* Each process makes rings of its own, named by its token. */
	CHANNEL_PER_PROCESS = 1,
	/* The daemon looks by a timer, and writers never wake it. */
	CHANNEL_POLLED = 2,
	/* Feeds a trigger: written after all others, and the daemon is woken for each event. */
	CHANNEL_URGENT = 4,
	/* The daemon fills it from the kernel. Applications are never told of it. */
	CHANNEL_KERNEL = 8,
	/* The kernel's buffers have the channel's size, and the rings only pass events on. */
	CHANNEL_STAGED = 16,
	/* The kernel stamps with the cycle counter. */
	CHANNEL_TICKS = 32,
};

#define BLOCK_FOR_EVER UINT64_MAX

struct state_channel {
	uint64_t id;
	struct ring_geometry geometry;
	uint32_t cpus; /* How many CPUs can run. */
	uint32_t flags;
	uint64_t blocking_timeout_us;
};

/* A context's body is its name, as users write it. */

struct state_rule {
	uint32_t levels; /* One bit for each log level that matches. */
	char pattern[];
};

struct state_cursor {
	const char *at;
	const char *end;
};

/* False if this is not a state file of this version. `data` is aligned to 8. */
bool state_begin(struct state_cursor *cursor, const char *data, size_t size);

/*
 * Returns the body of the next item and its tag, or NULL at the end. The body is whole for its
 * tag, and its text is terminated.
 */
const void *state_next(struct state_cursor *cursor, enum state_tag *tag);

static inline uint32_t state_body_size(const void *body)
{
	return ((const struct state_item *)body)[-1].size;
}
