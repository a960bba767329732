#include <string.h>

#include "cli/call.h"
#include "cli/summary.h"
#include "cli/terminal.h"

enum {
	ALL
};

static const struct parameter parameters[] = {
	[ALL] = { "all", 'a', .help = "Every session", .choice = 1 },
	{ .kind = KIND_TEXT,
	  .placeholder = "SESSION",
	  .help = "The session (default: the current one)",
	  .key = "session",
	  .choice = 1 },
	UNBUILT("no-wait", 'n'),
};

static bool destroy_listed(struct call *call, json_t *session, struct error *error)
{
	/* Someone else may have destroyed it since it was listed. */
	return call_present(call, call_ask(call, error, "destroy", "{ss}", "session",
					   member_text(session, "name"))) ||
	       !strcmp(error->code, "no-session");
}

static bool run(struct call *call, struct error *error)
{
	if (!call->values[ALL])
		return call_present(call, call_ask(call, error, "destroy", "{}"));

	AUTO_JSON json_t *listing = call_ask(call, error, "list", "{}");
	if (!listing)
		return false;

	const json_t *sessions = json_object_get(listing, "sessions");
	if (!json_array_size(sessions))
		return call_present(call, TAKE(listing, NULL));
	return call_each(call, sessions, destroy_listed, error);
}

static void show(const struct call *call, const json_t *result)
{
	const json_t *summary = json_object_get(result, "summary");

	(void)call;
	if (json_object_get(result, "sessions"))
		say("No session found, nothing to do.");
	else
		say("Session %s destroyed", member_text(result, "session"));
	if (member_number(summary, "recorded") || member_number(summary, "lost"))
		say("%s", summary_counts(summary).text);
}

const struct command destroy_command = {
	.name = "destroy",
	.summary = "End a session; its trace stays on disk",
	.example = "destroy demo",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
