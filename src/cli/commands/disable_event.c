#include "cli/call.h"
#include "cli/domain.h"
#include "cli/kernel_rule.h"
#include "cli/terminal.h"

enum {
	PATTERNS,
	ALL
};

static const struct parameter parameters[] = {
	[PATTERNS] = { .kind = KIND_LIST,
		       .placeholder = "PATTERN",
		       .help = "A pattern as it was given to enable-event",
		       .choice = 1,
		       .required = true },
	[ALL] = { "all-events", 'a', .help = "Every rule of the channel", .key = "all",
		  .choice = 1 },
	{ "tracepoint", .help = "Only rules that match tracepoints", .choice = RULE_TYPE_CHOICE },
	{ "syscall", .help = "Only rules that match system calls", .choice = RULE_TYPE_CHOICE },
	{ "probe", .help = "Only kernel probes", .choice = RULE_TYPE_CHOICE },
	{ "function", .help = "Only probes of kernel functions", .choice = RULE_TYPE_CHOICE },
	{ "channel", 'c', KIND_TEXT, "CHANNEL", "The channel that has the rules",
	  .key = "channel" },
	DOMAIN_OPTIONS,
	SESSION_OPTION,
};

static bool disable(struct call *call, json_t *pattern, struct error *error)
{
	const struct rule_type *type =
		domain_chosen(call) == DOMAIN_KERNEL ? rule_type_chosen(call) : NULL;

	return call_present(call, call_ask(call, error, "disable-event", "{sO* ss*}", "pattern",
					   pattern, "type", type ? type->name : NULL));
}

static bool run(struct call *call, struct error *error)
{
	if (!rule_type_check(call, error))
		return false;
	if (call->values[ALL])
		return disable(call, NULL, error);
	return call_each(call, call->values[PATTERNS], disable, error);
}

static void show(const struct call *call, const json_t *result)
{
	const char *domain = domain_of(result)->name;
	const char *type = rule_type_chosen(call) ? rule_type_chosen(call)->name : "any";

	if (call->values[ALL])
		say("All %s events of type %s are disabled in channel %s", domain, type,
		    member_text(result, "channel"));
	else
		say("%s %s of type %s disabled in channel %s for session %s", domain,
		    member_text(result, "pattern"), type, member_text(result, "channel"),
		    member_text(result, "session"));
}

const struct command disable_event_command = {
	.name = "disable-event",
	.summary = "Turn rules off",
	.example = "disable-event --userspace 'server:*'",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
