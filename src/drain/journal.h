/*
 * What a recorder leaves for whoever comes after it: a file in the session's folder, kept mapped,
 * from which a new daemon or `furrow recover` can go on.
 *
 * Draining is a series of transactions, so that a kill at any instant neither loses nor doubles an
 * event. Before a file is written, its size is noted. Then one store commits the ring's new
 * position. After a kill, a transaction that was committed is finished, and any other is undone by
 * cutting its files back. The recorder's thread only, unless a function says otherwise.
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

/* A kernel channel's rings, from the session's folder. No application can reach them. */
struct ring_name kernel_ring_name(uint64_t channel);

enum {
	JOURNAL_KIND = 0x6f4a7246, /* "FrJo" */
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
	shared_u32 committed;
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

enum journal_access {
	JOURNAL_CREATE,
	JOURNAL_ADOPT,
	JOURNAL_READ, /* Changes stay in this process. */
};

struct journal *journal_open(const char *folder, enum journal_access access, struct error *error);
void journal_close(struct journal *journal);

/* Any one thread at a time. False if there is no slot left. */
bool journal_add_channel(struct journal *journal, struct recorded_channel *channel);

/* Call before the first write to a file in a transaction. */
void journal_note_file(struct journal *journal, const char *path, uint64_t size);

/* Makes what was written count, when no ring was read for it. */
void journal_keep_files(struct journal *journal);

/* Makes all that was written count, and gives the ring's room back to its writers. */
void journal_commit(struct journal *journal, const struct lane_name *lane, struct shm_ring *ring,
		    const struct ring_progress *progress, const struct recorded_channel *channel);

/* The second half of a commit, for one that a kill has interrupted. `ring` may be null. */
void journal_redo(struct journal *journal, struct shm_ring *ring);

/* Takes back what an interrupted transaction wrote. A spool needs its files even when empty. */
void journal_undo(struct journal *journal, bool keep_empty);
