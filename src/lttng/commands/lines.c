#include "lttng/commands/lines.h"

#include "cli/domain.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "lttng/commands/outcome.h"
#include "lttng/commands/refusal.h"

#define ADVICE ", please refer to the documentation on channel configuration."

/* Though it reads as a warning, scripts find this on standard output. */
static void show_losses(const json_t *summary)
{
	const json_int_t events = member_number(summary, "lost");
	const json_t *channel;
	json_int_t packets = 0;
	size_t i;

	json_array_foreach(json_object_get(summary, "channels"), i, channel)
		if (!member_flag(summary, "snapshot"))
			packets += member_number(channel, "overwritten_blocks");
	if (events && packets)
		say("Warning: %lld events were discarded and %lld packets were lost" ADVICE, events,
		    packets);
	else if (events)
		say("Warning: %lld events were discarded" ADVICE, events);
	else if (packets)
		say("Warning: %lld packets were lost" ADVICE, packets);
}

static void show_repeated(struct call *call, const json_t *result)
{
	const bool starts = call->command == &start_command;

	say_warning("Tracing already %s for session %s", starts ? "started" : "stopped",
		    member_text(result, "session"));
	if (!call->status && !option_named(call, "all") && !option_named(call, "glob"))
		call->status = starts ? STATUS_ALREADY_STARTED : STATUS_ALREADY_STOPPED;
}

static void show_stop(const struct call *call, const json_t *result)
{
	if (!option_named(call, "no-wait"))
		say("Waiting for data availability");
	show_losses(json_object_get(result, "summary"));
	say("Tracing stopped for session %s", member_text(result, "session"));
}

static void show_destroy(const json_t *result)
{
	const char *session = member_text(result, "session");

	summary_show_chunk(result);
	say("Session %s destroyed", session);
	/* Otherwise `stop` has told. */
	if (member_flag(find_named(outcome.before, session), "active"))
		show_losses(json_object_get(result, "summary"));
}

static void show_rule(const struct call *call, const json_t *result)
{
	AUTO_JSON json_t *copy = json_deep_copy(result);

	outcome.incomplete |=
		json_object_set_new(copy, "channel",
				    json_string_nocheck(outcome_channel(result))) != 0;
	call->command->show(call, copy ? copy : result);
}

void lines_show(struct call *call, const json_t *result)
{
	const struct command *command = call->command;

	if (command == &rotate_command && !option_named(call, "no-wait"))
		say("Waiting for rotation to complete...");
	if (member_flag(result, "already"))
		show_repeated(call, result);
	else if (command == &stop_command)
		show_stop(call, result);
	else if (command == &destroy_command)
		show_destroy(result);
	else if (command == &enable_event_command || command == &disable_event_command)
		show_rule(call, result);
	else if (command == &snapshot_command && json_object_get(result, "recorded"))
		say("Snapshot recorded successfully for session %s",
		    member_text(result, "session"));
	else if (command == &version_command)
		say("lttng version " LTTNG_VERSION " - furrow %s", member_text(result, "version"));
	else if (command != &save_command && command != &load_command && command->show)
		command->show(call, result);
	if (command == &create_command && option_named(call, "snapshot"))
		say("Every channel enabled for this session will be set to mmap output and default "
		    "to overwrite mode.");
}

void lines_conclude(const struct call *call)
{
	const char *name = json_string_value(outcome_operand());
	const char *folder = json_string_value(option_named(call, "output-path"));
	const char *new_name = json_string_value(option_named(call, "override-name"));
	const char *new_url = json_string_value(option_named(call, "override-url"));

	if (call->command == &save_command && name)
		say("Session %s saved successfully%s%s.", name, folder ? " in " : "",
		    folder ? folder : "");
	else if (call->command == &save_command)
		say("All sessions have been saved successfully%s%s.", folder ? " in " : "",
		    folder ? folder : "");
	else if (call->command == &load_command && name)
		say("Session %s has been loaded successfully", name);
	else if (call->command == &load_command)
		say("All sessions have been loaded successfully");
	if (new_name)
		say("Session name overridden with %s", new_name);
	if (new_url)
		say("Session output url overridden with %s", new_url);
}
