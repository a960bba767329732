#include "cli/call.h"
#include "cli/summary.h"
#include "cli/terminal.h"

enum {
	NO_WAIT
};

static const struct parameter parameters[] = {
	[NO_WAIT] = { "no-wait", 'n', .help = "Return before the last events are on disk" },
	SESSION_SELECTION,
};

static void show(const struct call *call, const json_t *result)
{
	const json_t *summary = json_object_get(result, "summary");

	if (member_flag(result, "already"))
		say_warning("Tracing already stopped for session %s",
			    member_text(result, "session"));
	else
		say("Tracing stopped for session %s", member_text(result, "session"));
	if (summary)
		say("%s%s", summary_counts(summary).text, call->values[NO_WAIT] ? " so far" : "");
	summary_show_losses(summary);
}

const struct command stop_command = {
	.name = "stop",
	.summary = "Stop recording, and count the events recorded and lost",
	.example = "stop demo",
	PARAMETERS(parameters),
	.run = call_sessions,
	.show = show,
};
