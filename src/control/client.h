/*
 * The client's side of the control protocol, which docs/protocol.md describes. No call waits for
 * ever. One thread at a time for each connection.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* The error code for a run directory in which no daemon listens. */
#define CONTROL_NO_DAEMON "no-daemon"

#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

struct control {
	int fd; /* Negative when not connected. */
	json_int_t daemon_pid;
	bool takes_urls;
	bool takes_kernel;
	/* Null, or an array of the warnings of all replies, until the caller takes it. */
	json_t *warnings;
};

#define CONTROL_INIT ((struct control){ .fd = -1 })

/* Connects to the daemon of a run directory, and makes sure that it answers. */
bool control_connect(struct control *control, const char *rundir, struct error *error);

/* To root's daemon if that admits this user and FURROW_RUNDIR is not set; else to the user's. */
bool control_connect_chosen(struct control *control, struct error *error);

/*
 * Returns the reply, which the caller owns; a refusal becomes the error. `arguments` is an object
 * or null. If the exchange itself fails, the connection is closed.
 */
json_t *control_call(struct control *control, const char *command, json_t *arguments,
		     struct error *error);

/* Whether a reply is not a refusal; one that is becomes the error. */
bool control_accepted(const json_t *reply, struct error *error);

/* Keeps the warnings. */
void control_disconnect(struct control *control);

/* Whether a request, channel or condition is of the kernel domain. */
bool control_is_kernel(const json_t *object);

/* The kernel and user space each have their own names. Null if a summary has no such channel. */
json_t *control_find_channel(const json_t *summary, bool kernel, const char *name);
json_t *control_first_user_channel(const json_t *summary);

/* A member of a reply; "", zero or false if it is missing. */
const char *member_text(const json_t *object, const char *key);
json_int_t member_number(const json_t *object, const char *key);
bool member_flag(const json_t *object, const char *key);
