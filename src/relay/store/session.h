/*
 * A session while a connection holds it. store.c opens and closes it, and session.c applies its
 * changes. One thread at a time.
 *
 * After a kill or a power cut the sender replays from the recorded position, over files that may
 * have any part of what came later. So wherever doing an earlier change again would harm a later
 * one, the position is recorded between the two.
 */
#pragma once

#include "relay/store/record.h"
#include "relay/store/store.h"
#include "relay/store/unsynced.h"

/* Beside a session's record: a copy of the metadata of each trace that is still being written. */
#define SPARES_SUFFIX ".spares"

struct stored_session {
	struct store *store;
	const struct store_options *options;
	int output, state; /* The store's. */
	char key[RECORD_KEY_SIZE];
	char folder[TREE_FOLDER_SIZE];
	struct live_session *live;

	int record;
	struct progress recorded;
	uint64_t joined_at;
	uint64_t skip_to; /* If the session has begun anew, and its sender has yet to skip. */
	bool skipped;
	uint64_t position;   /* After the last change that was applied. */
	uint64_t replay_end; /* Changes that start before it may have been applied already. */
	bool ended;
	bool sync_failed; /* A second try would succeed, with the data lost. */
	struct unsynced unsynced;
};

/* Takes all up to `folder`, and `recorded`, as set. Whatever it returns, close the session. */
bool session_open(struct stored_session *session, const struct session_identity *identity,
		  struct error *error);

/* Syncs if it can. `recorded` then says where the next connection goes on. */
void session_close(struct stored_session *session);

/* For a session that ends: removes its folder if that holds nothing, and parents left empty. */
void store_drop_if_empty(struct stored_session *session);

void store_warn(const struct store_options *options, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
