#include "cli/call.h"
#include "cli/summary.h"
#include "cli/terminal.h"

static const struct parameter parameters[] = {
	SESSION_SELECTION,
	{ "no-wait", 'n', .help = "Has no effect: the trace is whole when this returns" },
};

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
	.run = call_sessions,
	.show = show,
};
