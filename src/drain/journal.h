/*
 * What a recorder leaves for whoever comes after it: a file in the session's folder, kept mapped,
 * from which a new daemon or `furrow recover` can go on.
 *
 * Draining is a series of transactions, so that a kill at any instant neither loses nor doubles an
 * event. Before a file is written, its size is noted. Then one store commits the ring's new
 * position. After a kill, a transaction that was committed is finished, and any other is undone by
 * cutting its files back.
 *
 * Each thread that drains has an undo log of its own, so several transactions can be under way, but
 * they commit one at a time. The recorder's thread only, unless a function says otherwise.
 */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "ctf/metadata.h"
#include "drain/channel.h"
#include "drain/clock_map.h"
#include "shm/ring_file.h"

/* In a session's folder. Only the daemon's user can look into it. */
#define PRIVATE_FOLDER "daemon"
#define JOURNAL_FILE PRIVATE_FOLDER "/journal"
#define HELPER_LOGS_FILE "undo" /* Beside it, once the session has needed a helper. */

/* A kernel channel's rings, from the session's folder. No application can reach them. */
struct ring_name kernel_ring_name(uint64_t channel);

enum {
	JOURNAL_KIND = 0x6f4a7246,     /* "FrJo" */
	HELPER_LOGS_KIND = 0x6e557246, /* "FrUn" */
	JOURNAL_HELPERS = 7,
	/* Those of a session, and some that refused commands made. */
	JOURNAL_CHANNELS = 72,
	JOURNAL_UNDO_SIZE = 32 << 10,
};

/* Names a ring among those of a session. */
struct lane_name {
	struct ring_name set;
	uint32_t index;
	uint32_t spare;
};

struct journal {
	struct shm_magic magic;
	struct ctf_origin origin;
	uint64_t time_floor; /* Of all streams: the session's start, or the last live beacon. */
	uint64_t rotations;
	int64_t chunk_began;
	/* The current chunk's folder of user traces, else its kernel trace, else empty. */
	char chunk[PATH_MAX];
	struct clock_samples clock;

	/* The transaction. */
	shared_u32 committed; /* The number of its undo log, or zero. */
	shared_u32 undo_size;
	struct lane_name lane;
	struct ring_progress progress;
	uint64_t slot;
	struct tally tally;

	shared_u64 channel_count;
	struct journal_channel {
		struct channel_config config;
		struct tally tally;
	} channels[JOURNAL_CHANNELS];

	char undo[JOURNAL_UNDO_SIZE]; /* Entries of a 64-bit size and a path. */
};

struct helper_logs {
	struct shm_magic magic;
	struct {
		shared_u32 size;
		char entries[JOURNAL_UNDO_SIZE];
	} logs[JOURNAL_HELPERS];
};

/* The journal's own is number 1, and the helpers' follow. */
struct undo_log {
	uint32_t number;
	shared_u32 *size;
	char *entries;
};

enum journal_access {
	JOURNAL_CREATE,
	JOURNAL_ADOPT,
	JOURNAL_READ, /* Changes stay in this process. */
};

struct journal *journal_open(const char *folder, enum journal_access access, struct error *error);
void journal_close(struct journal *journal);

/* For JOURNAL_CREATE or JOURNAL_ADOPT. The latter succeeds with null if there is no such file. */
bool journal_open_helper_logs(const char *folder, enum journal_access access,
			      struct helper_logs **logs, struct error *error);
void journal_close_helper_logs(struct helper_logs *logs);

struct undo_log journal_own_log(struct journal *journal);
struct undo_log journal_helper_log(struct helper_logs *logs, uint32_t helper);

/* Any one thread at a time. False if there is no slot left. */
bool journal_add_channel(struct journal *journal, struct recorded_channel *channel);

/* Call before the first write to a file in a transaction, in the thread that has the log. */
void journal_note_file(struct undo_log log, const char *path, uint64_t size);

/* Makes what was written count, when no ring was read for it. */
void journal_keep_files(struct journal *journal);

/* Makes what `log` covers count, and gives the ring's room back. Any one thread at a time. */
void journal_commit(struct journal *journal, struct undo_log log, const struct lane_name *lane,
		    struct shm_ring *ring, const struct ring_progress *progress,
		    const struct recorded_channel *channel);

/* The second half of a commit, for one that a kill has interrupted. `ring` may be null. */
void journal_redo(struct journal *journal, struct undo_log log, struct shm_ring *ring);

/* Takes back what an interrupted transaction wrote. A spool needs its files even when empty. */
void journal_undo(struct undo_log log, bool keep_empty);
