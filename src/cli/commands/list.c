#include <limits.h>
#include <string.h>

#include "cli/call.h"
#include "cli/domain.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "rules/level.h"

enum {
	SESSION,
	CHANNEL,
	DOMAIN,
	USERSPACE,
	FIELDS,
	SYSCALL
};

static const struct parameter parameters[] = {
	[SESSION] = { .kind = KIND_TEXT,
		      .placeholder = "SESSION",
		      .help = "Describe this session",
		      .key = "session" },
	[CHANNEL] = { "channel", 'c', KIND_TEXT, "CHANNEL", "Only this channel of it",
		      .choice = 1 },
	[DOMAIN] = { "domain", 'd', .help = "Only its domains", .choice = 1 },
	[USERSPACE] = { "userspace", 'u',
			.help = "Without a session: the events of running programs",
			.choice = DOMAIN_CHOICE },
	[FIELDS] = { "fields", 'f', .help = "Those events with their fields" },
	[SYSCALL] = { "syscall", 'S',
		      .help = "The kernel's system calls instead of its tracepoints" },
	KERNEL_OPTION("Without a session: the kernel's tracepoints"),
	AGENT_OPTIONS,
};

static bool has_channel(const json_t *summary, const char *name)
{
	return control_find_channel(summary, false, name) ||
	       control_find_channel(summary, true, name);
}

static void keep_domain(json_t *summary, const struct domain *domain)
{
	json_t *channels = json_object_get(summary, "channels");

	for (size_t i = json_array_size(channels); domain && i--;)
		if (!domain_holds(domain, json_array_get(channels, i)))
			json_array_remove(channels, i);
}

static bool list_kernel(struct call *call, struct error *error)
{
	if (domain_chosen(call) && domain_chosen(call) != DOMAIN_KERNEL)
		return fail(error, "usage", "--syscall needs --kernel");
	if (call->values[FIELDS])
		say_warning("--fields is about running programs, and adds nothing for the kernel");
	return call_present(call, call_ask(call, error, "list-events", "{ss sb}", "domain",
					   "kernel", "syscalls", call->values[SYSCALL] != NULL));
}

static bool describe(struct call *call, struct error *error)
{
	AUTO_JSON json_t *result = call_ask(call, error, "describe", "{sn}", "domain");
	const char *channel = option_text(call, CHANNEL);

	keep_domain(json_object_get(result, "summary"), domain_chosen(call));
	if (result && channel && !has_channel(json_object_get(result, "summary"), channel))
		return fail(error, "no-channel", "session %s has no channel '%s'",
			    option_text(call, SESSION), channel);
	return call_present(call, TAKE(result, NULL));
}

static bool run(struct call *call, struct error *error)
{
	if (call->values[SESSION] && call->values[FIELDS])
		return fail(error, "usage",
			    "--fields is about running programs; leave out the session");
	if (call->values[SESSION] && call->values[SYSCALL])
		return fail(error, "usage", "--syscall is about the kernel; leave out the session");
	if (call->values[SESSION])
		return describe(call, error);
	if (call->values[CHANNEL] || call->values[DOMAIN])
		return fail(error, "usage", "--%s needs the name of a session",
			    parameters[call->values[CHANNEL] ? CHANNEL : DOMAIN].name);
	if (domain_chosen(call) == DOMAIN_KERNEL || call->values[SYSCALL])
		return list_kernel(call, error);
	if (domain_chosen(call) || call->values[FIELDS])
		return call_present(call, call_ask(call, error, "list-events", "{}"));
	if (call_present(call, call_ask(call, error, "list", "{}")))
		return true;
	if (call->no_sessiond || strcmp(error->code, CONTROL_NO_DAEMON) != 0)
		return false;
	return call_present(call, json_pack("{s[]}", "sessions")) || fail_memory(error);
}

static void show_sessions(const json_t *sessions)
{
	const json_t *session;
	size_t i;

	if (!json_array_size(sessions)) {
		say("Currently no available recording session");
		return;
	}
	say("Available recording sessions:");
	json_array_foreach(sessions, i, session) {
		say("  %zu) %s [%s]", i + 1, member_text(session, "name"),
		    summary_state(session).text);
		summary_show_output(session);
		say_blank_line();
	}
	say("Use %s list <session_name> for more details", program_name());
}

static void show_event(const json_t *event, bool with_fields)
{
	const int level = (int)member_number(event, "level");
	const json_t *field;
	size_t i;

	say("      %s (loglevel: TRACE_%s (%d)) (type: tracepoint)", member_text(event, "name"),
	    level_name(level), level);
	if (with_fields)
		json_array_foreach(json_object_get(event, "fields"), i, field)
			say("        field: %s (%s)%s", member_text(field, "name"),
			    member_text(field, "type"),
			    member_flag(field, "hidden") ? " [no write]" : "");
}

static void show_processes(const struct domain *domain, const json_t *processes, bool with_fields)
{
	const bool loggers = domain_is_agent(domain);
	const json_t *process, *event;
	size_t i, j;

	say("%s events%s:", loggers ? domain->name : "UST", loggers ? " (Logger name)" : "");
	say("-------------%s", loggers ? "------------" : "");
	if (!json_array_size(processes))
		say("None");
	json_array_foreach(processes, i, process) {
		say_blank_line();
		say("PID: %lld - Name: %s", member_number(process, "pid"),
		    member_text(process, "name"));
		json_array_foreach(json_object_get(process, "events"), j, event) {
			if (loggers)
				say("      - %s", member_text(event, "name"));
			else
				show_event(event, with_fields);
		}
	}
	say_blank_line();
}

static void show_kernel(const json_t *events, bool syscalls)
{
	const json_t *event;
	size_t i;

	say("%s", syscalls ? "System calls:" : "Kernel events:");
	say("-------------");
	json_array_foreach(events, i, event) {
		if (syscalls)
			say("      %s [%zu-bit]", member_text(event, "name"),
			    sizeof(long) * CHAR_BIT);
		else
			show_event(event, false);
	}
	say_blank_line();
}

static void show_domains(const json_t *summary)
{
	summary_show_heading(summary);
	say_blank_line();
	say("Domains:");
	say("-------------");
	if (!json_array_size(json_object_get(summary, "channels")))
		say("  None");
	for (const struct domain *domain = domains; domain->name; domain++)
		if (domain_is_used(domain, summary))
			say("  - %s", domain->label);
}

static void show(const struct call *call, const json_t *result)
{
	if (json_object_get(result, "events"))
		show_kernel(json_object_get(result, "events"), call->values[SYSCALL]);
	else if (json_object_get(result, "processes"))
		show_processes(domain_of(result), json_object_get(result, "processes"),
			       call->values[FIELDS]);
	else if (!call->values[SESSION])
		show_sessions(json_object_get(result, "sessions"));
	else if (call->values[DOMAIN])
		show_domains(json_object_get(result, "summary"));
	else
		summary_show(json_object_get(result, "summary"), option_text(call, CHANNEL));
}

const struct command list_command = {
	.name = "list",
	.summary = "List the sessions or the events on offer, or describe a session",
	.example = "list demo",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
