#include "cli/call.h"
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
};

static bool run(struct call *call, struct error *error)
{
	if (call->values[ALL])
		return call_every_session(call, error);
	return call_present(call, call_ask(call, error, "clear", "{}"));
}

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
	.run = run,
	.show = show,
};
