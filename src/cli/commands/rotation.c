/* enable-rotation and disable-rotation. */
#include "cli/call.h"
#include "cli/terminal.h"

enum {
	TIMER,
	SIZE
};

static const struct parameter enable_parameters[] = {
	[TIMER] = { "timer", 0, KIND_DURATION, "PERIOD", "Rotate this often, such as 10m",
		    .key = "timer" },
	[SIZE] = { "size", 0, KIND_SIZE, "SIZE", "Rotate after this much was written, such as 1G",
		   .key = "size" },
	SESSION_OPTION,
};

static const struct parameter disable_parameters[] = {
	[TIMER] = { "timer", .help = "Stop rotating by time", .key = "timer" },
	[SIZE] = { "size", .help = "Stop rotating by size", .key = "size" },
	SESSION_OPTION,
};

static bool run(struct call *call, struct error *error)
{
	if (!call->values[TIMER] && !call->values[SIZE])
		return fail(error, "usage", "--timer or --size is missing; see '%s %s --help'",
			    program_name(), call->command->name);
	return call_present(call, call_ask(call, error, call->command->name, "{}"));
}

static void show_enabled(const struct call *call, const json_t *result)
{
	if (call->values[TIMER])
		say("Enabled periodic rotations every %lld us on session %s",
		    member_number(result, "timer"), member_text(result, "session"));
	if (call->values[SIZE])
		say("Enabled size-based rotations every %lld bytes written on session %s",
		    member_number(result, "size"), member_text(result, "session"));
}

static void show_disabled(const struct call *call, const json_t *result)
{
	if (call->values[TIMER])
		say("Disabled periodic rotation on session %s", member_text(result, "session"));
	if (call->values[SIZE])
		say("Disabled size-based rotation on session %s", member_text(result, "session"));
}

const struct command enable_rotation_command = {
	.name = "enable-rotation",
	.summary = "Rotate a session by time or by size",
	.example = "enable-rotation --timer=10m --size=1G",
	PARAMETERS(enable_parameters),
	.run = run,
	.show = show_enabled,
};

const struct command disable_rotation_command = {
	.name = "disable-rotation",
	.summary = "Stop rotating a session by time or by size",
	.example = "disable-rotation --timer",
	PARAMETERS(disable_parameters),
	.run = run,
	.show = show_disabled,
};
