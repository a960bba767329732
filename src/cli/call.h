/*
 * What a command does its work with. Results reach the user only through `call_present`, and
 * failures through `call_report`, so that the form of the output is decided in one place.
 */
#pragma once

#include "cli/command.h"

/* Reaches the daemon, or starts it if the command may. call_ask() does this by itself. */
bool call_connect(struct call *call, struct error *error);

/*
 * Sends a request and returns the reply, which the caller owns. The request has the values of the
 * rows with a key, and then the members of the object that `format` describes to json_pack. The
 * result keeps those members that the reply does not replace. Connects if need be.
 */
json_t *call_ask(struct call *call, struct error *error, const char *request, const char *format,
		 ...);

/* Shows a result, and then the warnings so far. Takes the reference; false if it is null. */
bool call_present(struct call *call, json_t *result);

/* Shows the warnings so far. */
void call_warn(struct call *call);

/* Shows the warnings so far, and then the error. */
void call_report(struct call *call, const struct error *error);

/* Takes a step for each item of an array, also after one has failed, while the daemon answers. */
bool call_each(struct call *call, const json_t *items,
	       bool (*step)(struct call *call, json_t *item, struct error *error),
	       struct error *error);

/* Sends the request that has the command's name about each session that is selected. */
bool call_sessions(struct call *call, struct error *error);

void call_end(struct call *call);
