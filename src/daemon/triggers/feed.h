/*
 * The hidden session that brings a trigger its events. Applications see an ordinary session, so
 * they need know nothing of triggers. Call with no lock, unless a function says otherwise.
 */
#pragma once

#include "daemon/triggers/trigger.h"

/* Leaves nothing behind if it fails. */
bool feed_open(struct daemon *daemon, struct trigger *trigger, json_t *warnings,
	       struct error *error);

/*
 * Hands the trigger the events so far, and warns if its rule cannot work. Returns the members of
 * its description that are about loss, or null if it is gone. Call with the daemon's lock.
 */
json_t *feed_review(struct request *request, uid_t owner, const char *trigger);

/* Hands the trigger the events so far. */
void feed_close(struct daemon *daemon, const struct trigger *trigger);
