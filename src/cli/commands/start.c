#include "cli/call.h"
#include "cli/terminal.h"

static const struct parameter parameters[] = { SESSION_SELECTION };

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	if (member_flag(result, "already"))
		say_warning("Tracing already started for session %s",
			    member_text(result, "session"));
	else
		say("Tracing started for session %s", member_text(result, "session"));
}

const struct command start_command = {
	.name = "start",
	.summary = "Start recording",
	.example = "start demo",
	PARAMETERS(parameters),
	.run = call_sessions,
	.show = show,
};
