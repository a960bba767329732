/*
 * Where a program that is built on these commands differs from `furrow`. It sets the members that
 * it needs before it reads its command line, and defines `program`.
 */
#pragma once

#include "cli/command.h"

struct face {
	/* The daemon to start on demand: a path, or the name of a file beside the program. */
	const char *daemon;
	/* Likewise, the relay for a live session that names none. */
	const char *relay;
	bool lacks_json;
	/* Whether it has this command. */
	bool (*offers)(const struct command *command);
	/* Shows a result in place of the command. */
	void (*present)(struct call *call, const json_t *result);
	/* Learns that a request failed, and may reword the message. */
	void (*refused)(struct call *call, const json_t *arguments, struct error *error);
	/* Shows a failure, and sets the call's status. */
	void (*report)(struct call *call, const struct error *error);
};

extern struct face face;
