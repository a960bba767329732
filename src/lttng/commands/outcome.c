#include "lttng/commands/outcome.h"

#include <string.h>

#include "cli/call.h"
#include "cli/domain.h"
#include "cli/options.h"

struct outcome outcome;

static json_t *listing;

json_t *outcome_ask(const char *request, const char *session, struct error *error)
{
	struct call call = { .command = &status_command,
			     .control = CONTROL_INIT,
			     .no_sessiond = outcome.call->no_sessiond };
	json_t *reply = call_ask(&call, error, request, "{so*}", "session",
				 session ? json_string_nocheck(session) : NULL);

	/* The user did not ask this. */
	json_array_clear(call.control.warnings);
	call_end(&call);
	return reply;
}

bool outcome_begin(const struct call *call, struct error *error)
{
	const struct command *command = call->command;
	const bool triggers = command == &remove_trigger_command;

	outcome.call = call;
	outcome.steps = json_array();
	if (triggers || command == &destroy_command || command == &disable_rotation_command) {
		/* If this fails, so does the command, which then says why. */
		AUTO_JSON json_t *reply =
			outcome_ask(triggers ? "list-triggers" : "list", NULL, error);

		outcome.before =
			json_incref(json_object_get(reply, triggers ? "triggers" : "sessions"));
	}
	return outcome.steps || fail_memory(error);
}

void outcome_add(const json_t *step, bool refused)
{
	json_t *copy = json_deep_copy(step);

	outcome.incomplete |= json_object_set_new(copy, "refused", json_boolean(refused)) != 0;
	outcome.incomplete |= json_array_append_new(outcome.steps, copy) != 0;
}

void outcome_end(void)
{
	json_decref(outcome.steps);
	json_decref(outcome.before);
	json_decref(listing);
}

json_t *find_named(const json_t *array, const char *name)
{
	json_t *item;
	size_t i;

	json_array_foreach(array, i, item)
		if (!strcmp(member_text(item, "name"), name))
			return item;
	return NULL;
}

const char *outcome_session(const json_t *step)
{
	const struct command *command = outcome.call->command;
	const json_t *session;
	struct error unused;
	size_t i;

	if (*member_text(step, "session"))
		return member_text(step, "session");
	for (i = 0; i < command->parameter_count; i++)
		if (command->parameters[i].key && !strcmp(command->parameters[i].key, "session") &&
		    outcome.call->values[i])
			return option_text(outcome.call, i);
	if (!listing)
		listing = outcome_ask("list", NULL, &unused);
	json_array_foreach(json_object_get(listing, "sessions"), i, session)
		if (member_flag(session, "current"))
			return member_text(session, "name");
	return "";
}

const char *outcome_channel(const json_t *step)
{
	const char *given = json_string_value(option_named(outcome.call, "channel"));

	if (given)
		return given;
	if (domain_is_agent(domain_of(step)) || !*member_text(step, "channel"))
		return DEFAULT_CHANNEL;
	return member_text(step, "channel");
}

json_t *outcome_operand(void)
{
	const struct command *command = outcome.call->command;

	for (size_t i = 0; i < command->parameter_count; i++)
		if (!command->parameters[i].name)
			return outcome.call->values[i];
	return NULL;
}
