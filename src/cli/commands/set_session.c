#include "cli/call.h"
#include "cli/terminal.h"

static const struct parameter parameters[] = {
	{ .kind = KIND_TEXT,
	  .placeholder = "SESSION",
	  .help = "The session",
	  .key = "session",
	  .required = true },
};

static bool run(struct call *call, struct error *error)
{
	return call_present(call, call_ask(call, error, "set-session", "{}"));
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("Session set to %s", member_text(result, "session"));
}

const struct command set_session_command = {
	.name = "set-session",
	.summary = "Make a session the current one",
	.example = "set-session demo",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
