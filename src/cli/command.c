#include "cli/command.h"

#include <string.h>

#include "base/nearest.h"
#include "cli/face.h"
#include "cli/terminal.h"

struct face face;

const struct command *const commands[] = {
	&record_command,
	&create_command,
	&set_session_command,
	&enable_channel_command,
	&disable_channel_command,
	&enable_event_command,
	&disable_event_command,
	&add_context_command,
	&track_command,
	&untrack_command,
	&start_command,
	&stop_command,
	&snapshot_command,
	&rotate_command,
	&enable_rotation_command,
	&disable_rotation_command,
	&clear_command,
	&regenerate_command,
	&metadata_command,
	&destroy_command,
	&list_command,
	&status_command,
	&view_command,
	&report_command,
	&export_command,
	&ship_command,
	&tail_command,
	&save_command,
	&load_command,
	&add_trigger_command,
	&list_triggers_command,
	&remove_trigger_command,
	&watch_command,
	&doctor_command,
	&recover_command,
	&repair_command,
	&symbolize_command,
	&lttng_env_command,
	&version_command,
	&help_command,
	NULL,
};

enum delivery command_delivery(const struct command *command)
{
	if (command == &record_command)
		return DELIVERY_ASIDE;
	return command == &watch_command || command == &tail_command ? DELIVERY_STREAM
								     : DELIVERY_DOCUMENT;
}

bool command_is_offered(const struct command *command)
{
	return command->run && (!face.offers || face.offers(command));
}

const struct command *command_find(const char *name, struct error *error)
{
	struct nearest nearest = { .word = name };

	for (const struct command *const *command = commands; *command; command++) {
		if (!command_is_offered(*command))
			continue;
		if (!strcmp((*command)->name, name))
			return *command;
		nearest_consider(&nearest, (*command)->name);
	}
	if (nearest.name)
		fail(error, ERROR_SYNTAX, "unknown command '%.100s'; did you mean '%s'?", name,
		     nearest.name);
	else
		fail(error, ERROR_SYNTAX, "unknown command '%.100s'; see '%s --help'", name,
		     program_name());
	return NULL;
}
