/*
 * The relay's output folder. It applies each session's changes exactly once, across kills and
 * restarts, so that its traces read at every instant, and keeps each session to a folder of its
 * own. Any thread; one thread at a time for a session.
 */
#pragma once

#include "relay/change.h"
#include "relay/identity.h"

struct store_options {
	const char *output;
	bool group_by_session; /* SESSION/HOST-DATE, and not HOST/SESSION-DATE. */
	bool disallow_clear;
	struct live *live; /* Optional. Is told of the sessions that have a live timer. */
	void (*warn)(const char *message); /* Optional. For what is amiss but stops nothing. */
};

struct store;
struct stored_session;

struct store *store_open(const struct store_options *options, struct error *error);
void store_close(struct store *store);

/*
 * Opens the session that has this secret, or makes it. `position` is where its sender must go on.
 * `oldest` is the first position that the sender still has: if the store has less, the session
 * begins anew at 0, in a folder of its own. If another connection holds the session, that one's
 * `evict` is called, from this thread, and this waits for its store_leave().
 */
struct stored_session *store_join(struct store *store, const struct session_identity *identity,
				  uint64_t oldest, void (*evict)(void *context), void *context,
				  uint64_t *position, struct error *error);

/* Checks the next change, which a peer made, and applies it. After a failure, only leave. */
bool store_apply(struct stored_session *session, const struct change *change, struct error *error);

/* Once, for a session that has begun anew and has its metadata: goes on at its `oldest`. */
bool store_skip(struct stored_session *session, uint64_t position, struct error *error);

/* Makes all that was applied durable. `position` may then be acknowledged. */
bool store_sync(struct stored_session *session, uint64_t *position, struct error *error);

/* Syncs, if it can. */
void store_leave(struct stored_session *session);
