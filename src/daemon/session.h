/* Sessions, channels and rules: what users have asked for. Call with the daemon's lock. */
#pragma once

#include <sys/types.h>

#include "daemon/recorder.h"
#include "shm/context.h"

enum {
	MAX_SESSIONS = 1024,
	MAX_CHANNELS = 64,
	MAX_RULES = 16384,
	MAX_SESSION_NAME = 254,
	MAX_NOTES = 8,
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

struct session {
	struct session *next;
	uint64_t id;
	char name[MAX_SESSION_NAME + 1];
	char *output;
	int64_t created;
	bool snapshot;
	bool active;
	bool was_started;
	bool busy; /* A command is working on it, perhaps without the lock. */
	unsigned snapshot_count;
	struct channel *channels;
	size_t channel_count;
	struct recorder *recorder;
	char *notes[MAX_NOTES]; /* What processes that have ended could not do. */
};

/* A name becomes part of file names. */
bool check_name(const char *what, const char *name, size_t longest, const char *forbidden,
		struct error *error);

struct channel *session_channel(const struct session *session, const char *name);
void session_note(struct session *session, const char *note);
void session_free(struct session *session);
void channel_free(struct channel *channel);
