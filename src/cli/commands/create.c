#include <stdio.h>
#include <string.h>

#include "cli/call.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "cli/terminal.h"

enum {
	SESSION,
	OUTPUT,
	URL,
	NO_OUTPUT,
	SNAPSHOT
};

static const struct parameter parameters[] = {
	[SESSION] = { .kind = KIND_TEXT,
		      .placeholder = "SESSION",
		      .help = "Its name (default: auto-DATE-TIME)" },
	[OUTPUT] = { "output", 'o', KIND_PATH, "DIR",
		     .help = "Where to write (default: ~/lttng-traces/SESSION-DATE-TIME)",
		     .choice = 1 },
	[URL] = { "set-url", 'U', KIND_PATH, "URL", "The same, as file:///DIR", .choice = 1 },
	[NO_OUTPUT] = { "no-output", .help = "Write no trace, and set no snapshot output",
			.choice = 1 },
	[SNAPSHOT] = { "snapshot",
		       .help = "Keep the newest events in memory for 'snapshot record'" },
	{ "shm-path", 0, KIND_PATH, "DIR", "Keep the rings there, for 'recover' after a crash",
	  .key = "shm_path" },
	UNBUILT("ctrl-url", 'C'),
	UNBUILT("data-url", 'D'),
	UNBUILT("live", 0),
	UNBUILT("no-consumer", 0),
};

static bool run(struct call *call, struct error *error)
{
	const struct stamp stamp = stamp_now();
	const char *name = option_text(call, SESSION);
	const char *output = option_text(call, call->values[URL] ? URL : OUTPUT);
	json_t *place = NULL;
	char automatic[64], path[PATH_MAX];

	if (name && strchr(name, '/'))
		return fail(error, "usage",
			    "a session's name cannot hold '/'; for a path, use --output");
	if (!call->values[NO_OUTPUT]) {
		if (!output && !path_default_output(name ? name : "auto", &stamp, path, error))
			return false;
		place = json_string_nocheck(output ? output : path);
		if (!place)
			return fail_memory(error);
	}
	snprintf(automatic, sizeof(automatic), "auto-%s", stamp.text);
	return call_present(call, call_ask(call, error, "create", "{so so* sb}", "session",
					   json_string_nocheck(name ? name : automatic), "output",
					   place, "snapshot", call->values[SNAPSHOT] != NULL));
}

static void show(const struct call *call, const json_t *result)
{
	const bool snapshot = call->values[SNAPSHOT];

	say("%s %s created.", snapshot ? "Snapshot session" : "Session",
	    member_text(result, "session"));
	if (!call->values[NO_OUTPUT])
		say("%s %s",
		    snapshot ? "Default snapshot output set to" : "Traces will be output to",
		    member_text(result, "output"));
}

const struct command create_command = {
	.name = "create",
	.summary = "Create a session and make it the current one",
	.example = "create demo --output=/tmp/demo",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
	.starts_daemon = true,
};
