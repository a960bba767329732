#include "cli/call.h"
#include "cli/terminal.h"

enum {
	CHANNELS,
	DISCARD
};

static const struct parameter parameters[] = {
	[CHANNELS] = { .kind = KIND_LIST,
		       .placeholder = "CHANNEL",
		       .help = "The channel's name",
		       .required = true },
	[DISCARD] = { "discard", .help = "When a ring is full, drop and count new events (default)",
		      .choice = 1 },
	{ "overwrite", .help = "Overwrite the oldest instead (default with --snapshot)",
	  .key = "overwrite", .choice = 1 },
	{ "subbuf-size", 0, KIND_SIZE, "SIZE", "The size of a sub-buffer, such as 4M",
	  .key = "subbuf_size" },
	{ "num-subbuf", 0, KIND_COUNT, "COUNT", "Sub-buffers in each CPU's ring",
	  .key = "num_subbuf" },
	{ "switch-timer", 0, KIND_DURATION, "PERIOD", "Write events out this often, such as 200ms",
	  .key = "switch_timer" },
	{ "buffers-uid", .help = "Share rings between a user's processes (default)" },
	USERSPACE_OPTION,
	SESSION_OPTION,
	UNBUILT("blocking-timeout", 0),
	UNBUILT("buffers-global", 0),
	UNBUILT("buffers-pid", 0),
	UNBUILT("kernel", 'k'),
	UNBUILT("monitor-timer", 0),
	UNBUILT("output", 0),
	UNBUILT("read-timer", 0),
	UNBUILT("tracefile-count", 'W'),
	UNBUILT("tracefile-size", 'C'),
};

static bool enable(struct call *call, json_t *name, struct error *error)
{
	return call_present(call,
			    call_ask(call, error, "enable-channel", "{sO so*}", "channel", name,
				     "overwrite", call->values[DISCARD] ? json_false() : NULL));
}

static bool run(struct call *call, struct error *error)
{
	return call_each(call, call->values[CHANNELS], enable, error);
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("ust channel %s enabled for session %s", member_text(result, "channel"),
	    member_text(result, "session"));
}

const struct command enable_channel_command = {
	.name = "enable-channel",
	.summary = "Add a channel, a set of rings, to a session",
	.example = "enable-channel --userspace --subbuf-size=4M --num-subbuf=8 big",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
