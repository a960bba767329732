/*
 * A session's way to one relay. The recorder writes into a local tree that gets only folders and
 * metadata, and all that it does there goes to a sender as changes. Files are used with the
 * caller's rights. The recorder's thread only, unless a function says otherwise.
 */
#pragma once

#include "daemon/network/destination.h"
#include "drain/journal.h"
#include "drain/sources.h"

/* What may go past the spool's bound. */
enum urgency {
	URGENCY_NONE,
	URGENCY_SETTLING, /* Packets that only show loss, within a reserve. */
	URGENCY_FINAL,	  /* Those and metadata, without limit: the session has stopped. */
};

struct outlet {
	struct ctf_sink sink;
	struct outlet *_Atomic next;
	/* These never change. */
	uint64_t id;
	json_t *destination;
	char spool[PATH_MAX / 2 + 32];
	char tree[PATH_MAX / 2 + 40];

	struct sender *_Atomic sender;
	struct error trouble; /* Why there is no sender, once `resumed` is set. */
	_Atomic bool resumed;
	struct journal *journal; /* Null for snapshots, which are not transactions. */
	enum urgency urgency;
	bool uncommitted;
	bool ended;
	/* For the command that has the session: its wait succeeded, so only later changes are
	 * unsent. */
	bool settled;
};

/* Any thread, until a recorder has it. */
struct outlet *outlet_new(const json_t *destination, uint64_t id);
bool outlet_create_spool(struct outlet *outlet, const char *session, int64_t created,
			 struct error *error);
/* Takes up an earlier daemon's spool. If that fails, so does all that is written. */
bool outlet_resume(struct outlet *outlet);
/* Tries again, if that failed: the disk may be back, or descriptors free. */
void outlet_retry(struct outlet *outlet);
/* For one that nothing was written to: removes its files. */
void outlet_discard(struct outlet *outlet);
void outlet_free(struct outlet *outlet);

/* Call before the journal's transaction is undone, and before outlet_resume(). */
void outlet_review_journal(struct outlet *outlet);

/*
 * Moves the chunk's folders into `target`, which is relative, or with none removes it. A kill
 * leaves either the chunk as it was, or the change made and the chunk forgotten.
 */
bool outlet_retire_chunk(struct outlet *outlet, struct sources *sources, const char *target,
			 struct error *error);

bool outlet_beacon(struct outlet *outlet, uint64_t time);

/* Nothing more is written. The tree is removed, and the spool once the relay has all of it. */
void outlet_end(struct outlet *outlet);

/* Any thread. With a timeout of zero it only asks. True if the relay has everything. */
bool outlet_flush(struct outlet *outlet, int timeout_ms, struct sender_status *status);

/* After outlet_end(), and with the daemon's lock: sending goes on in the background. */
void outlet_let_go(struct outlet *outlet);
