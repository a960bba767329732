#include <string.h>

#include "cli/call.h"
#include "cli/domain.h"
#include "cli/kernel_rule.h"
#include "cli/options.h"
#include "cli/terminal.h"

enum {
	PATTERNS,
	ALL,
	EXCLUDE,
	FILTER,
	LEVEL_ONLY,
	LEVEL,
	PROBE,
	FUNCTION,
	USERSPACE_PROBE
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
	[PROBE] = { "probe", 0, KIND_TEXT, "LOCATION",
		    "Make the event at a kernel SYMBOL[+OFFSET] or address", .key = "location",
		    .choice = RULE_TYPE_CHOICE },
	[FUNCTION] = { "function", 0, KIND_TEXT, "LOCATION",
		       "Make events at a kernel function's entry and return", .key = "location",
		       .choice = RULE_TYPE_CHOICE },
	[USERSPACE_PROBE] = { "userspace-probe", 0, KIND_TEXT, "LOCATION",
			      "Make the event at PATH:FUNCTION or sdt:PATH:PROVIDER:NAME",
			      .key = "location", .choice = RULE_TYPE_CHOICE },
	{ "syscall", .help = "Match system calls", .choice = RULE_TYPE_CHOICE },
	{ "tracepoint", .help = "Match tracepoints (default)", .choice = RULE_TYPE_CHOICE },
	{ "channel", 'c', KIND_TEXT, "CHANNEL", "The channel to record them in", .key = "channel" },
	DOMAIN_OPTIONS,
	SESSION_OPTION,
};

static bool enable(struct call *call, json_t *pattern, struct error *error)
{
	return call_present(call,
			    call_ask(call, error, "enable-event", "{sO sO*}", "pattern", pattern,
				     "level_only", call->values[LEVEL_ONLY] ? json_true() : NULL));
}

static json_t *ask_kernel(struct call *call, json_t *pattern, const struct rule_type *type,
			  struct error *error)
{
	return call_ask(call, error, "enable-event", "{sO ss}", "pattern", pattern, "type",
			type->name);
}

static bool enable_kernel(struct call *call, json_t *pattern, struct error *error)
{
	return call_present(call, ask_kernel(call, pattern,
					     rule_type_chosen(call) ?: &rule_types[RULE_TRACEPOINT],
					     error));
}

/* It is two rules, and one of them may be there already. */
static bool enable_whole_kernel(struct call *call, json_t *everything, struct error *error)
{
	AUTO_JSON json_t *first = ask_kernel(call, everything, &rule_types[RULE_TRACEPOINT], error);
	if (!first && strcmp(error->code, "rule-exists") != 0)
		return false;

	json_t *second = ask_kernel(call, everything, &rule_types[RULE_SYSCALL], error);
	if (!second && !strcmp(error->code, "rule-exists"))
		second = json_incref(first);
	if (second && json_object_set_new(second, "type", json_string("all"))) {
		json_decref(second);
		return fail_memory(error);
	}
	return call_present(call, second);
}

static bool convert_location(struct call *call, size_t row, struct error *error)
{
	if (!call->values[row])
		return true;
	if (call->values[ALL])
		return fail(error, "usage", "--%s needs a name for its event, not --all",
			    parameters[row].name);

	json_t *location = rule_location((int)(rule_type_chosen(call) - rule_types),
					 option_text(call, row), error);
	json_decref(call->values[row]);
	call->values[row] = location;
	return location;
}

static bool run_kernel(struct call *call, struct error *error)
{
	AUTO_JSON json_t *everything = json_string("*");

	if (call->values[EXCLUDE])
		return fail(error, "usage",
			    "--exclude is not for the kernel; name the events that you want");
	for (size_t row = LEVEL_ONLY; row <= LEVEL; row++) {
		if (call->values[row])
			say_warning("Kernel loglevels are not supported.");
		json_decref(TAKE(call->values[row], NULL));
	}
	for (size_t row = PROBE; row <= USERSPACE_PROBE; row++)
		if (!convert_location(call, row, error))
			return false;
	if (!call->values[ALL])
		return call_each(call, call->values[PATTERNS], enable_kernel, error);
	return (rule_type_chosen(call) ? enable_kernel : enable_whole_kernel)(call, everything,
									      error);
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
	if (domain_chosen(call) == DOMAIN_KERNEL)
		return run_kernel(call, error);
	if (!rule_type_check(call, error) || !convert_level(call, LEVEL, error) ||
	    !convert_level(call, LEVEL_ONLY, error))
		return false;
	if (!call->values[ALL])
		return call_each(call, call->values[PATTERNS], enable, error);

	AUTO_JSON json_t *everything = json_string("*");
	return enable(call, everything, error);
}

static const char *name_all(const struct call *call)
{
	if (domain_chosen(call) != DOMAIN_KERNEL || !rule_type_chosen(call))
		return "events";
	return option_named(call, "syscall") ? "system calls" : "tracepoints";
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
		say("All %s %s%s are enabled in channel %s%s%s", domain->name, name_all(call),
		    excluding, channel, level ? " for loglevel " : "",
		    level ? domain_level_name(domain, json_integer_value(level)) : "");
	else if (domain_is_agent(domain))
		say("%s event %s%s enabled", domain->name, pattern, excluding);
	else
		say("%s event %s%s created in channel %s", domain->name, pattern, excluding,
		    channel);
}

const struct command enable_event_command = {
	.name = "enable-event",
	.summary = "Add rules that say which events to record",
	.example = "enable-event --userspace 'server:*,db:query' --filter='size > 4096'",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
