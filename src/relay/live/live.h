/*
 * Serves sessions to viewers by LTTng's live protocol. It reads packets from the store's files, so
 * a stalled viewer holds neither memory nor a sender. Any thread; one at a time for a session.
 */
#pragma once

#include "relay/change.h"
#include "relay/identity.h"
#include "relay/net/link.h"

struct live;
struct live_session;

struct live *live_new(void);
void live_free(struct live *live);

/* A sender has connected: for the first time, or again. `folder` is the session's, and is copied.
 */
struct live_session *live_join(struct live *live, const struct session_identity *identity,
			       const char *folder);

/* A change has been checked and applied. After a restart of the relay, some may come twice. */
void live_note(struct live_session *session, const struct change *change);

/* The sender has gone. Unless CHANGE_END came, viewers go on waiting for it. */
void live_leave(struct live_session *session);

/* Serves one viewer, like receiver_serve(). */
bool live_serve(struct link *link, struct live *live, int idle_ms, struct error *error);
