#include <ctype.h>
#include <string.h>

#include "cli/call.h"
#include "cli/options.h"
#include "cli/terminal.h"

enum {
	TYPES,
	CHANNEL
};

static const struct parameter parameters[] = {
	[TYPES] = { "type", 't', KIND_LIST, "TYPE", "vpid, vtid or procname; may be repeated",
		    .required = true },
	[CHANNEL] = { "channel", 'c', KIND_TEXT, "CHANNEL", "The channel (default: all)",
		      .key = "channel" },
	USERSPACE_OPTION,
	SESSION_OPTION,
	UNBUILT("jul", 'j'),
	UNBUILT("kernel", 'k'),
	UNBUILT("list", 0),
	UNBUILT("log4j", 'l'),
};

static bool add(struct call *call, json_t *type, struct error *error)
{
	AUTO_FREE char *name = strdup(json_string_value(type));

	if (!name)
		return fail_memory(error);
	/* What follows a colon is the name of something else, in which case may matter. */
	for (char *c = name; *c && *c != ':'; c++)
		*c = (char)tolower((unsigned char)*c);
	return call_present(call, call_ask(call, error, "add-context", "{s[o]}", "contexts",
					   json_string_nocheck(name)));
}

static bool run(struct call *call, struct error *error)
{
	return call_each(call, call->values[TYPES], add, error);
}

static void show(const struct call *call, const json_t *result)
{
	const char *name =
		json_string_value(json_array_get(json_object_get(result, "contexts"), 0));

	if (call->values[CHANNEL])
		say("ust context %s added to channel %s", name, option_text(call, CHANNEL));
	else
		say("ust context %s added to all channels", name);
}

const struct command add_context_command = {
	.name = "add-context",
	.summary = "Record who emitted each event",
	.example = "add-context --userspace --type=vpid --type=procname",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
