/* The commands of the control protocol, which docs/protocol.md describes. */
#pragma once

#include "daemon/request.h"

/* Carries out one request, and returns its reply; NULL without memory. Call without the lock. */
json_t *commands_run(struct daemon *daemon, const struct client *client, const json_t *message);

json_t *commands_refusal(const struct error *error);

typedef bool command_handler(struct request *request, struct error *error);

command_handler command_create, command_destroy, command_start, command_stop, command_list,
	command_describe, command_set_session;
command_handler command_rotate, command_enable_rotation, command_disable_rotation, command_clear,
	command_regenerate;
command_handler command_snapshot_record, command_snapshot_add_output, command_snapshot_del_output;
command_handler command_enable_channel, command_disable_channel, command_add_context;
command_handler command_enable_event, command_disable_event, command_list_events;
command_handler command_tail;
command_handler command_track, command_untrack;
command_handler command_add_trigger, command_remove_trigger, command_list_triggers, command_watch;

/* Whether `snapshot-record` would accept the request's output and size. Makes the folder. */
command_handler command_snapshot_check;
