/* A session: what its owner has asked for. Call with the daemon's lock. */
#pragma once

#include <sys/types.h>

#include "daemon/crashes.h"
#include "daemon/diagnosis/diagnosis.h"
#include "daemon/recorder.h"
#include "daemon/selection/selection.h"

enum {
	MAX_SESSIONS = 1024,
	MAX_SESSION_NAME = 254,
};

/* Who sent a request. */
struct client {
	struct credentials credentials;
	int fd; /* Negative if the daemon itself asks, for a trigger. */
};

struct snapshot_output {
	unsigned id; /* Zero if there is none. */
	char name[MAX_CHANNEL_NAME + 1];
	/* One of these two is null. */
	char *path;
	json_t *network;
	uint64_t max_size;
};

struct session {
	struct session *next;
	uint64_t id;
	char name[MAX_SESSION_NAME + 1];
	struct credentials owner;
	char *output;	 /* Null if events stay in the rings. */
	json_t *network; /* A destination, if `output` is only the tree of an outlet. */
	char *shm_path;	 /* Null if its rings are in the run directory. */
	int64_t created;
	bool snapshot;
	bool hidden; /* It feeds a trigger, and only the daemon itself can name it. */
	bool active;
	bool was_started;
	bool busy; /* A command is working on it, perhaps without the lock. */
	bool sending_ended;
	bool counts_unstored; /* A channel's `unrecorded` has grown since it was stored. */
	uint32_t statedump;
	struct snapshot_output snapshot_output;
	unsigned snapshot_outputs_added;
	unsigned snapshot_count;
	struct crashes crashes;
	struct rotation_schedule rotation;
	struct selection selection;
	struct diagnosis diagnosis;
	struct recorder *recorder;
};

/* A name becomes part of file names. */
bool check_name(const char *what, const char *name, size_t longest, const char *forbidden,
		struct error *error);

void session_free(struct session *session);
