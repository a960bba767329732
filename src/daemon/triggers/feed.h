/*
 * The hidden session that brings a trigger its events. Applications see an ordinary session, so
 * they need know nothing of triggers. Call with no lock.
 */
#pragma once

#include "daemon/triggers/trigger.h"

/* Leaves nothing behind if it fails. */
bool feed_open(struct daemon *daemon, struct trigger *trigger, json_t *warnings,
	       struct error *error);

/* Hands the trigger the events so far, and returns the reply to `describe`, or null. */
json_t *feed_describe(struct daemon *daemon, const struct client *client, uid_t owner,
		      const char *trigger);

/* Hands the trigger the events so far. */
void feed_close(struct daemon *daemon, const struct trigger *trigger);
