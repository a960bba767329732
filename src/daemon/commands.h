/* The commands of the control protocol, which docs/protocol.md describes. */
#pragma once

#include "daemon/request.h"

/* Carries out one request, and returns its reply; NULL without memory. Call without the lock. */
json_t *commands_run(struct daemon *daemon, uid_t uid, gid_t gid, const json_t *message);

json_t *commands_refusal(const struct error *error);

typedef bool command_handler(struct request *request, struct error *error);

command_handler command_create, command_destroy, command_start, command_stop, command_list,
	command_describe;
command_handler command_enable_channel, command_add_context;
command_handler command_enable_event;
command_handler command_snapshot_record;

/*
 * The channel that a command means: the one it names, else the default one, else the session's
 * only one. One that is missing is made with the default settings.
 */
struct channel *request_channel(struct request *request, struct error *error);
