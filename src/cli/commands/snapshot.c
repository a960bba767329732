#include <string.h>

#include "cli/call.h"
#include "cli/destination.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "cli/terminal.h"

enum {
	ACTION,
	TARGET,
	NAME,
	MAX_SIZE,
	LIST_ACTIONS
};

static const struct parameter parameters[] = {
	[ACTION] = { .kind = KIND_TEXT,
		     .placeholder = "ACTION",
		     .help = "record, add-output, del-output or list-output",
		     .choice = 1,
		     .required = true },
	[TARGET] = { .kind = KIND_TEXT,
		     .placeholder = "DIR|URL",
		     .help = "Where to write; for del-output, the output's number or name" },
	[NAME] = { "name", 'n', KIND_TEXT, "NAME", "How the name of a snapshot's folder begins",
		   .key = "name" },
	[MAX_SIZE] = { "max-size", 'm', KIND_SIZE, "SIZE", "Keep only the newest events that fit",
		       .key = "max_size" },
	[LIST_ACTIONS] = { "list-commands", .help = "Print the name of each action", .choice = 1 },
	SESSION_OPTION,
	DESTINATION_OPTIONS,
};

enum action {
	RECORD,
	ADD_OUTPUT,
	DEL_OUTPUT,
	LIST_OUTPUT
};

static const char *const actions[] = {
	[RECORD] = "record",
	[ADD_OUTPUT] = "add-output",
	[DEL_OUTPUT] = "del-output",
	[LIST_OUTPUT] = "list-output",
	NULL,
};

static bool ask_with_output(struct call *call, const char *request, struct error *error)
{
	AUTO_JSON json_t *destination = destination_read(call, option_text(call, TARGET), error);

	return destination && call_present(call, call_ask(call, error, request, "O", destination));
}

static bool delete_output(struct call *call, struct error *error)
{
	const char *target = option_text(call, TARGET), *request = "snapshot-del-output";

	if (call->values[MAX_SIZE] || destination_option_given(call) ||
	    !target == !call->values[NAME])
		return fail(error, "usage",
			    "'snapshot del-output' takes one output's number or name");
	if (target && !target[strspn(target, "0123456789")])
		return call_present(call, call_ask(call, error, request, "{sI}", "id",
						   strtoll(target, NULL, 10)));
	return call_present(call,
			    call_ask(call, error, request, "{sO*}", "name", call->values[TARGET]));
}

static bool list_output(struct call *call, struct error *error)
{
	if (call->values[TARGET] || call->values[NAME] || call->values[MAX_SIZE] ||
	    destination_option_given(call))
		return fail(error, "usage", "'snapshot list-output' takes only --session");

	AUTO_JSON json_t *reply = call_ask(call, error, "describe", "{}");
	if (!reply)
		return false;

	/* They are about the session's events, not about its outputs. */
	json_array_clear(call->control.warnings);
	return call_present(call, json_pack("{ss sO?}", "session", member_text(reply, "session"),
					    "snapshot_output",
					    json_object_get(json_object_get(reply, "summary"),
							    "snapshot_output"))) ||
	       fail_memory(error);
}

static bool list_actions(struct call *call, struct error *error)
{
	return call_present(call,
			    json_pack("{s[ssss]}", "actions", actions[RECORD], actions[ADD_OUTPUT],
				      actions[DEL_OUTPUT], actions[LIST_OUTPUT])) ||
	       fail_memory(error);
}

static bool run(struct call *call, struct error *error)
{
	if (call->values[LIST_ACTIONS])
		return list_actions(call, error);
	switch (option_word(call, ACTION, actions, error)) {
	case RECORD:
		return ask_with_output(call, "snapshot-record", error);
	case ADD_OUTPUT:
		if (!call->values[TARGET] && !option_named(call, "ctrl-url"))
			return fail(error, "usage",
				    "DIR or URL is missing; see '%s snapshot --help'",
				    program_name());
		return ask_with_output(call, "snapshot-add-output", error);
	case DEL_OUTPUT:
		return delete_output(call, error);
	case LIST_OUTPUT:
		return list_output(call, error);
	default:
		return false;
	}
}

static void show(const struct call *call, const json_t *result)
{
	const char *session = member_text(result, "session");
	const json_t *output = json_object_get(result, "snapshot_output");
	const json_int_t recorded = member_number(result, "recorded");
	struct error unused;

	if (call->values[LIST_ACTIONS]) {
		for (const char *const *action = actions; *action; action++)
			say("%s", *action);
		return;
	}
	switch (option_word(call, ACTION, actions, &unused)) {
	case RECORD:
		say("Snapshot recorded successfully for session %s", session);
		if (*member_text(result, "url"))
			say("Snapshot for the relay %s: %s", member_text(result, "url"),
			    member_text(result, "path"));
		else
			say("Snapshot written at: %s", member_text(result, "path"));
		say("%lld event%s recorded", recorded, recorded == 1 ? "" : "s");
		break;
	case ADD_OUTPUT:
		say("Snapshot output successfully added for session %s", session);
		summary_show_snapshot_output("  ", output);
		break;
	case DEL_OUTPUT:
		say("Snapshot output %s%s successfully deleted for session %s",
		    json_object_get(result, "id") ? "id " : "",
		    option_text(call, call->values[TARGET] ? TARGET : NAME), session);
		break;
	default:
		say("Snapshot output list for session %s", session);
		summary_show_snapshot_output("    ", output);
	}
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "Save the newest events of a session made with --snapshot",
	.example = "snapshot record --name=after-timeout --max-size=10M",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
