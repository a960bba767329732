/*
 * The snapshots that flight recorders take when a process has crashed. The process only counts the
 * crash in its ring file; the recorder notices that, and one thread does the rest as a command
 * would. Call with the daemon's lock, unless a function says otherwise.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

struct daemon;
struct session;

/* Zeroed memory is that of a new session. */
struct crashes {
	uint64_t handled; /* Of those that recorder_crashes() counts. */
	uint64_t noticed, noticed_at;
	unsigned streak; /* Snapshots since the last quiet hour. */
	uint64_t paused_until;
	uint64_t unsaved;
	struct error failure;
};

/* Starts the thread, if this is the first flight recorder. */
bool crashes_watch(struct daemon *daemon, struct error *error);

/* Any thread, without the lock. */
void crashes_announce(void);

/*
 * Takes the snapshot that a session, which the caller has taken, is due. With `last_chance`, also
 * one that was being put off. Says whether it tried.
 */
bool crashes_settle(struct daemon *daemon, struct session *session, bool last_chance);

/* Tells of crashes that no snapshot holds. */
void crashes_warn(json_t *warnings, const struct session *session);
