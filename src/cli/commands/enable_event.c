#include "cli/call.h"
#include "cli/terminal.h"

enum {
	PATTERNS,
	ALL
};

static const struct parameter parameters[] = {
	[PATTERNS] = { .kind = KIND_LIST,
		       .placeholder = "PATTERN",
		       .help = "An event's name, in which * matches any text",
		       .choice = 1,
		       .required = true },
	[ALL] = { "all", 'a', .help = "Every event", .choice = 1 },
	{ "channel", 'c', KIND_TEXT, "CHANNEL", "The channel to record them in", .key = "channel" },
	{ "tracepoint", .help = "Match tracepoints (default)" },
	USERSPACE_OPTION,
	SESSION_OPTION,
	UNBUILT("exclude", 'x'),
	UNBUILT("filter", 'f'),
	UNBUILT("function", 0),
	UNBUILT("jul", 'j'),
	UNBUILT("kernel", 'k'),
	UNBUILT("log4j", 'l'),
	UNBUILT("loglevel", 0),
	UNBUILT("loglevel-only", 0),
	UNBUILT("probe", 0),
	UNBUILT("python", 'p'),
	UNBUILT("syscall", 0),
	UNBUILT("userspace-probe", 0),
};

static bool enable(struct call *call, json_t *pattern, struct error *error)
{
	return call_present(call,
			    call_ask(call, error, "enable-event", "{sO}", "pattern", pattern));
}

static bool run(struct call *call, struct error *error)
{
	if (call->values[ALL])
		return call_present(call,
				    call_ask(call, error, "enable-event", "{ss}", "pattern", "*"));
	return call_each(call, call->values[PATTERNS], enable, error);
}

static void show(const struct call *call, const json_t *result)
{
	if (call->values[ALL])
		say("All ust events are enabled in channel %s", member_text(result, "channel"));
	else
		say("ust event %s created in channel %s", member_text(result, "pattern"),
		    member_text(result, "channel"));
}

const struct command enable_event_command = {
	.name = "enable-event",
	.summary = "Add rules that say which events to record",
	.example = "enable-event --userspace 'server:*,db:query'",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
