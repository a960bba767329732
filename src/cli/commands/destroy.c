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
	{ "no-wait", 'n', .help = "Has no effect: the trace is whole when this returns" },
};

static bool run(struct call *call, struct error *error)
{
	if (call->values[ALL])
		return call_every_session(call, error);
	return call_present(call, call_ask(call, error, "destroy", "{}"));
}

static void show(const struct call *call, const json_t *result)
{
	const json_t *summary = json_object_get(result, "summary");

	(void)call;
	summary_show_chunk(result);
	say("Session %s destroyed", member_text(result, "session"));
	if (member_number(summary, "recorded") || member_number(summary, "lost"))
		say("%s", summary_counts(summary).text);
	summary_show_losses(summary);
}

const struct command destroy_command = {
	.name = "destroy",
	.summary = "End a session; its trace stays on disk",
	.example = "destroy demo",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
