#include <string.h>

#include "base/nearest.h"
#include "cli/call.h"
#include "cli/options.h"
#include "cli/terminal.h"

enum {
	ACTION
};

static const struct parameter parameters[] = {
	[ACTION] = { .kind = KIND_TEXT,
		     .placeholder = "ACTION",
		     .help = "'record' writes what the rings hold now",
		     .required = true },
	{ .kind = KIND_PATH,
	  .placeholder = "DIR",
	  .help = "Where to write (default: the session's output)",
	  .key = "output" },
	{ "name", 'n', KIND_TEXT, "NAME", "How the name of the snapshot's folder begins",
	  .key = "name" },
	SESSION_OPTION,
	UNBUILT("ctrl-url", 'C'),
	UNBUILT("data-url", 'D'),
	UNBUILT("list-commands", 0),
	UNBUILT("max-size", 'm'),
};

static const struct action {
	const char *name;
	const char *request; /* Null if not built yet. */
} actions[] = {
	{ "record", "snapshot-record" },
	{ "add-output", NULL },
	{ "del-output", NULL },
	{ "list-output", NULL },
};

static bool run(struct call *call, struct error *error)
{
	const char *name = option_text(call, ACTION);
	struct nearest nearest = { .word = name };

	for (const struct action *action = actions; action < actions + COUNT_OF(actions);
	     action++) {
		nearest_consider(&nearest, action->name);
		if (strcmp(action->name, name) != 0)
			continue;
		if (!action->request)
			return fail(error, "unsupported", "'snapshot %s' is not built yet", name);
		return call_present(call, call_ask(call, error, action->request, "{}"));
	}
	return fail(error, ERROR_SYNTAX, "unknown action '%.100s'; did you mean '%s'?", name,
		    nearest.name ? nearest.name : actions[0].name);
}

static void show(const struct call *call, const json_t *result)
{
	const json_int_t recorded = member_number(result, "recorded");

	(void)call;
	say("Snapshot recorded successfully for session %s", member_text(result, "session"));
	say("Snapshot written at: %s", member_text(result, "path"));
	say("%lld event%s recorded", recorded, recorded == 1 ? "" : "s");
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "Save the newest events of a session made with --snapshot",
	.example = "snapshot record --name=after-timeout",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
