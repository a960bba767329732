#include "cli/call.h"
#include "cli/domain.h"
#include "cli/options.h"
#include "cli/terminal.h"

enum {
	PATTERNS,
	ALL,
	EXCLUDE,
	FILTER,
	LEVEL_ONLY,
	LEVEL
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
	[LEVEL_ONLY] = { "loglevel-only", 0, KIND_TEXT, "LEVEL",
			 "Only events of exactly this level", .key = "level", .choice = 2 },
	[LEVEL] = { "loglevel", 0, KIND_TEXT, "LEVEL",
		    "Only events at least this severe, such as WARNING", .key = "level",
		    .choice = 2 },
	{ "channel", 'c', KIND_TEXT, "CHANNEL", "The channel to record them in", .key = "channel" },
	{ "tracepoint", .help = "Match tracepoints (default)" },
	DOMAIN_OPTIONS,
	SESSION_OPTION,
	UNBUILT("function", 0),
	UNBUILT("kernel", 'k'),
	UNBUILT("probe", 0),
	UNBUILT("syscall", 0),
	UNBUILT("userspace-probe", 0),
};

static bool enable(struct call *call, json_t *pattern, struct error *error)
{
	return call_present(call,
			    call_ask(call, error, "enable-event", "{sO sO*}", "pattern", pattern,
				     "level_only", call->values[LEVEL_ONLY] ? json_true() : NULL));
}

/* What a level's name means depends on the domain, which may come after it. */
static bool convert_level(struct call *call, size_t row, struct error *error)
{
	struct error cause;
	int level;

	if (!call->values[row])
		return true;
	if (!domain_parse_level(domain_chosen(call), option_text(call, row), &level, &cause))
		return fail(error, cause.code, "--%s: %s", parameters[row].name, cause.message);
	json_decref(call->values[row]);
	call->values[row] = json_integer(level);
	return call->values[row] || fail_memory(error);
}

static bool run(struct call *call, struct error *error)
{
	if (!convert_level(call, LEVEL, error) || !convert_level(call, LEVEL_ONLY, error))
		return false;
	if (!call->values[ALL])
		return call_each(call, call->values[PATTERNS], enable, error);

	AUTO_JSON json_t *everything = json_string("*");
	return enable(call, everything, error);
}

static void show(const struct call *call, const json_t *result)
{
	const char *pattern = member_text(result, "pattern"),
		   *channel = member_text(result, "channel");
	const struct domain *domain = domain_of(result);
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
		say("All %s events%s are enabled in channel %s%s%s", domain->name, excluding,
		    channel, level ? " for loglevel " : "",
		    level ? domain_level_name(domain, json_integer_value(level)) : "");
	else if (domain_is_agent(domain))
		say("%s event %s%s enabled", domain->name, pattern, excluding);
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
