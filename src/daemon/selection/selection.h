/*
 * What a session records: channels, their rules and contexts, and which processes. Call with the
 * daemon's lock.
 */
#pragma once

#include "daemon/selection/rule.h"
#include "drain/channel.h"
#include "shm/context.h"

enum {
	MAX_CHANNELS = 64,
	MAX_RULES = 16384,
	MAX_TRACKED = 65536,
};

struct channel {
	struct channel *next;
	struct channel_config config;
	bool enabled;
	size_t context_count;
	char *contexts[MAX_CONTEXTS];
	struct rule *rules;
	size_t rule_count;
	uint64_t unrecorded; /* By processes that had no rings, and have ended. */
};

struct tracker {
	bool limited; /* To `values`, which are sorted; else all processes record. */
	size_t count;
	uint32_t *values;
};

/* Zeroed memory is that of a new session. */
struct selection {
	struct channel *channels;
	size_t channel_count;
	bool contexts_for_all; /* Some were added to all the channels that there were then. */
	struct tracker trackers[TRACK_ATTRIBUTES];
};

extern const char *const track_attribute_names[TRACK_ATTRIBUTES];

bool tracker_accepts(const struct tracker *tracker, uint32_t value);
int tracker_compare_values(const void *a, const void *b);

struct channel *selection_channel(const struct selection *selection, const char *name);

/* Frees the channels past the first `count`. */
void selection_truncate(struct selection *selection, size_t count);
void selection_free(struct selection *selection);

struct request;

/*
 * The channel that a command means: its domain's, else the one it names, else the default one, else
 * the session's only one outside a domain. One that is missing is made with the default settings.
 */
struct channel *request_channel(struct request *request, struct error *error);

/* The same, but one that is missing is refused. */
struct channel *request_existing_channel(struct request *request, struct error *error);
