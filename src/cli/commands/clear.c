#include "cli/call.h"
#include "cli/terminal.h"

static const struct parameter parameters[] = { SESSION_SELECTION };

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("Session \"%s\" cleared", member_text(result, "session"));
}

const struct command clear_command = {
	.name = "clear",
	.summary = "Throw away what a session has recorded so far",
	.example = "clear demo",
	PARAMETERS(parameters),
	.run = call_sessions,
	.show = show,
};
