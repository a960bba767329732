#include "cli/call.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "rules/level.h"

enum {
	PATTERNS,
	ALL,
	EXCLUDE,
	FILTER,
	LEVEL_ONLY
};

static const struct parameter parameters[] = {
	[PATTERNS] = { .kind = KIND_LIST,
		       .placeholder = "PATTERN",
		       .help = "An event's name, in which * matches any text",
		       .choice = 1,
		       .required = true },
	[ALL] = { "all", 'a', .help = "Every event", .choice = 1 },
	[EXCLUDE] = { "exclude", 'x', KIND_LIST, "PATTERN", "Except these events; may be repeated",
		      .key = "exclusions" },
	[FILTER] = { "filter", 'f', KIND_TEXT, "EXPRESSION", "Only events for which this is true",
		     .key = "filter" },
	[LEVEL_ONLY] = { "loglevel-only", 0, KIND_LEVEL, "LEVEL",
			 "Only events of exactly this level", .key = "level", .choice = 2 },
	{ "loglevel", 0, KIND_LEVEL, "LEVEL", "Only events at least this severe, such as WARNING",
	  .key = "level", .choice = 2 },
	{ "channel", 'c', KIND_TEXT, "CHANNEL", "The channel to record them in", .key = "channel" },
	{ "tracepoint", .help = "Match tracepoints (default)" },
	USERSPACE_OPTION,
	SESSION_OPTION,
	UNBUILT("function", 0),
	UNBUILT("jul", 'j'),
	UNBUILT("kernel", 'k'),
	UNBUILT("log4j", 'l'),
	UNBUILT("probe", 0),
	UNBUILT("python", 'p'),
	UNBUILT("syscall", 0),
	UNBUILT("userspace-probe", 0),
};

static bool enable(struct call *call, json_t *pattern, struct error *error)
{
	return call_present(call,
			    call_ask(call, error, "enable-event", "{sO sO*}", "pattern", pattern,
				     "level_only", call->values[LEVEL_ONLY] ? json_true() : NULL));
}

static bool run(struct call *call, struct error *error)
{
	if (!call->values[ALL])
		return call_each(call, call->values[PATTERNS], enable, error);

	AUTO_JSON json_t *everything = json_string("*");
	return enable(call, everything, error);
}

static void show(const struct call *call, const json_t *result)
{
	const char *pattern = member_text(result, "pattern"),
		   *channel = member_text(result, "channel");
	const char *filter = option_text(call, FILTER);
	const json_t *level = json_object_get(result, "level"), *exclusion;
	AUTO_BUFFER struct buffer list = { 0 };
	size_t i;

	json_array_foreach(call->values[EXCLUDE], i, exclusion)
		buffer_printf(&list, "%s \"%s\"", i ? "," : " excluding",
			      json_string_value(exclusion));

	const char *excluding = list.data ? list.data : "";
	if (filter && call->values[ALL])
		say("Filter '%s' successfully set", filter);
	else if (filter)
		say("Event %s%s: Filter '%s' successfully set", pattern, excluding, filter);
	else if (call->values[ALL])
		say("All ust events%s are enabled in channel %s%s%s", excluding, channel,
		    level ? " for loglevel " : "",
		    level ? level_name((int)json_integer_value(level)) : "");
	else
		say("ust event %s%s created in channel %s", pattern, excluding, channel);
}

const struct command enable_event_command = {
	.name = "enable-event",
	.summary = "Add rules that say which events to record",
	.example = "enable-event --userspace 'server:*,db:query' --filter='size > 4096'",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
