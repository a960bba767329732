/*
 * Takes a session's changes to a relay, each exactly once. They go into a bounded spool on disk,
 * and a thread of the sender's own connects, sends, resumes, and removes what is acknowledged. One
 * thread appends and commits; the other functions are for any thread.
 */
#pragma once

#include "relay/change.h"
#include "relay/identity.h"
#include "relay/net/link.h"

struct sender_options {
	const char *url;
	struct link_files tls;
	bool compress;
	uint64_t spool_size;
	struct session_identity identity; /* sender_create() fills in the secret and `base_path`. */
};

struct sender_status {
	bool connected;
	uint64_t unsent; /* Committed bytes that the relay has not acknowledged. */
	/* Acknowledged bytes that the relay no longer had, when it last began the session anew. */
	uint64_t forgotten;
	/*
	 * Why it is not connected; the code is null if it is. It is "unreachable" if nothing
	 * answers or the link broke, and "refused" if the relay or TLS said no or the peer speaks
	 * another protocol. Any other code is a fault on this host.
	 */
	struct error cause;
};

struct sender;

/*
 * Both take the spool's folder, which the first makes, and which keeps the options. The thread has
 * the caller's credentials. A spool is locked while it is open: the code is then "busy".
 */
struct sender *sender_create(const char *spool, const struct sender_options *options,
			     struct error *error);
/* Goes on after the last whole change. Call after the journal has cut back what was not committed.
 */
struct sender *sender_resume(const char *spool, struct error *error);

/* The file that the next append extends, and its size. Only a commit moves on to another file. */
const char *sender_spool_end(const struct sender *sender, uint64_t *size);

/*
 * Adds a change whole, or not at all. Past the spool's bound, CHANGE_PACKETS and CHANGE_BEACON are
 * refused with the code "spool-full", unless `urgent`; the other kinds are small, and always fit.
 */
bool sender_append(struct sender *sender, const struct change *change, bool urgent,
		   struct error *error);

/* Lets all that was appended be sent. It must never be cut back after this. */
void sender_commit(struct sender *sender);

/* Connects at once if need be, and waits until all that is committed now is acknowledged. */
bool sender_flush(struct sender *sender, int timeout_ms, struct sender_status *status);

/* Like sender_flush(), but only until the relay has accepted the session, or an attempt fails. */
bool sender_connect(struct sender *sender, int timeout_ms, struct sender_status *status);

void sender_status(struct sender *sender, struct sender_status *status);

/*
 * Adds CHANGE_END unless the spool has it, and commits. Once that is acknowledged the spool is
 * removed. sender_flush() may follow.
 */
void sender_end(struct sender *sender);

/*
 * Gives the sender up. One that has ended goes on in the background until all is acknowledged; any
 * other stops, and with `discard` its spool is removed.
 */
void sender_release(struct sender *sender, bool discard);

/* Calls `visit` for each released sender that is still at work. */
void senders_in_background(void (*visit)(void *context, const char *session, const char *url,
					 const struct sender_status *status),
			   void *context);

/* For a daemon that is ending: flushes them all within one time limit, and stops them. */
void senders_finish(int timeout_ms);
