#include "cli/call.h"
#include "cli/summary.h"
#include "cli/terminal.h"

enum {
	NO_WAIT
};

static const struct parameter parameters[] = {
	[NO_WAIT] = { "no-wait", 'n', .help = "Return before the chunk can be read" },
	SESSION_OPERAND,
};

static bool run(struct call *call, struct error *error)
{
	return call_present(
		call, call_ask(call, error, "rotate", "{sb}", "wait", !call->values[NO_WAIT]));
}

static void show(const struct call *call, const json_t *result)
{
	if (call->values[NO_WAIT])
		say("Rotation ongoing for session %s", member_text(result, "session"));
	else
		summary_show_chunk(result);
}

const struct command rotate_command = {
	.name = "rotate",
	.summary = "Archive what is recorded so far as a whole trace, and go on",
	.example = "rotate demo",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
