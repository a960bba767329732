#include "cli/call.h"
#include "cli/terminal.h"

static const struct parameter parameters[] = {
	{ .kind = KIND_TEXT,
	  .placeholder = "NAME",
	  .help = "The trigger",
	  .key = "name",
	  .required = true },
	{ "owner-uid", 0, KIND_COUNT, "UID", "For root: the user whose trigger it is",
	  .key = "owner_uid" },
};

static bool run(struct call *call, struct error *error)
{
	return call_present(call, call_ask(call, error, "remove-trigger", "{}"));
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("Removed trigger `%s`.", member_text(result, "name"));
}

const struct command remove_trigger_command = {
	.name = "remove-trigger",
	.summary = "Remove a trigger, after the actions that are due",
	.example = "remove-trigger trigger0",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
