/*
 * What recorders tell the triggers. Each function is called in a recorder's thread, perhaps while
 * a command waits for that thread: it must return quickly, and must not take the daemon's lock.
 */
#pragma once

#include <sys/types.h>

#include "drain/channel.h"
#include "shm/class.h"

struct seen_session {
	const char *name;
	uid_t owner;
};

/* A checked record, valid for the call. */
struct seen_event {
	const struct class_description *class;
	const char *fixed; /* Where the class's offsets lead. */
	const struct furrow_piece *pieces;
	uint64_t time; /* CLOCK_MONOTONIC. */
};

/* Each event of a hidden session. */
void listener_event(uint64_t session, const struct seen_event *event);

/* The fullest ring of a channel of an active session, at each period of its monitor timer. */
void listener_usage(struct seen_session session, const struct channel_config *channel,
		    uint64_t used, uint64_t capacity);

/* A rotation begins, with no path; and it has finished. */
void listener_rotation(struct seen_session session, uint64_t number, const char *path);

/* The bytes that a session has written to its trace so far, whenever that has grown. */
void listener_consumed(struct seen_session session, uint64_t bytes);
