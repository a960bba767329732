/* What a session records: channels, their rules and contexts. Call with the daemon's lock. */
#pragma once

#include "daemon/channel.h"
#include "shm/context.h"

enum {
	MAX_CHANNELS = 64,
	MAX_RULES = 16384,
};

struct rule {
	struct rule *next;
	bool enabled;
	char pattern[];
};

struct channel {
	struct channel *next;
	struct channel_config config;
	bool enabled;
	size_t context_count;
	const struct context_type *contexts[MAX_CONTEXTS];
	struct rule *rules;
	size_t rule_count;
	uint64_t unrecorded; /* By processes that had no rings, and have ended. */
};

/* Zeroed memory is that of a new session. */
struct selection {
	struct channel *channels;
	size_t channel_count;
};

struct channel *selection_channel(const struct selection *selection, const char *name);
void selection_free(struct selection *selection);

/*
 * The channel that a command means: the one it names, else the default one, else the session's
 * only one. One that is missing is made with the default settings.
 */
struct request;
struct error;
struct channel *request_channel(struct request *request, struct error *error);
