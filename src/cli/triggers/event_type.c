#include "cli/triggers/event_type.h"

#include <ctype.h>
#include <string.h>

#include "cli/kernel_rule.h"
#include "control/location.h"

#define KERNEL_PREFIX "kernel:"

/* What may follow KERNEL_PREFIX, or stand alone. */
static const struct kernel_type {
	const char *word;
	int type;
	const char *syscall_site;
} kernel_types[] = {
	{ "kernel", RULE_TRACEPOINT, NULL },
	{ "tracepoint", RULE_TRACEPOINT, NULL },
	{ "syscall", RULE_SYSCALL, "entry+exit" },
	{ "syscall:entry+exit", RULE_SYSCALL, "entry+exit" },
	{ "syscall:entry", RULE_SYSCALL, "entry" },
	{ "syscall:exit", RULE_SYSCALL, "exit" },
	{ "kprobe", RULE_PROBE, NULL },
	{ "uprobe", RULE_USERSPACE_PROBE, NULL },
};

static const struct kernel_type *find_kernel_type(const char *text)
{
	/* Alone, it could as well mean user space. */
	if (!strcasecmp(text, "tracepoint"))
		return NULL;
	if (!strncasecmp(text, KERNEL_PREFIX, strlen(KERNEL_PREFIX)))
		text += strlen(KERNEL_PREFIX);
	for (size_t i = 0; i < COUNT_OF(kernel_types); i++)
		if (!strcasecmp(text, kernel_types[i].word))
			return &kernel_types[i];
	return NULL;
}

bool event_type_take(json_t *condition, const char *text, bool only_domain, struct error *error)
{
	static const char *const agents[] = { "jul", "log4j", "python" };
	const struct kernel_type *kernel = find_kernel_type(text);

	if (control_is_kernel(condition))
		return fail(error, "usage", "--%s is given twice", only_domain ? "domain" : "type");
	if (!strcasecmp(text, "user") || !strcasecmp(text, "user:tracepoint") ||
	    !strcasecmp(text, "userspace") || !strcasecmp(text, "ust"))
		return true;
	if (kernel && (!only_domain || kernel == kernel_types))
		return !json_object_update_new(
			       condition,
			       json_pack("{ss ss* ss*}", "domain", "kernel", "rule_type",
					 only_domain ? NULL : rule_types[kernel->type].name,
					 "syscall_site", kernel->syscall_site)) ||
		       fail_memory(error);
	for (size_t i = 0; i < COUNT_OF(agents); i++)
		if (!strncasecmp(text, agents[i], strlen(agents[i])))
			return fail(error, "unsupported",
				    "triggers cannot watch logging agents (%.100s), which send "
				    "events only to sessions; record the loggers with "
				    "enable-event, and follow them with 'furrow tail'",
				    text);
	return fail(error, "usage", "unknown type or domain '%.100s'; furrow has 'user'%s", text,
		    only_domain
			    ? " and 'kernel'"
			    : ", 'kernel', 'kernel:syscall', 'kernel:kprobe' and 'kernel:uprobe'");
}

/* The symbol or the address, with nothing in it that an event's name cannot hold. */
static json_t *name_after(const char *location)
{
	const char *colon = strrchr(location, ':');
	AUTO_FREE char *name = strdup(colon ? colon + 1 : location);

	for (char *c = name; c && *c; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
	return json_string(name);
}

static bool complete_probe(json_t *condition, int type, struct error *error)
{
	const char *text = member_text(condition, "location");

	if (!*text)
		return fail(error, "usage", "a kprobe or a uprobe needs --location");
	if (json_object_get(condition, "pattern"))
		return fail(error, "usage", "a kprobe or a uprobe takes --event-name, not --name");

	AUTO_JSON json_t *name =
		json_incref(json_object_get(condition, "event_name")) ?: name_after(text);
	AUTO_JSON json_t *location = rule_location(type, text, error);
	json_object_del(condition, "event_name");
	return location && ((!json_object_set(condition, "location", location) &&
			     !json_object_set(condition, "pattern", name)) ||
			    fail_memory(error));
}

bool event_type_complete(json_t *condition, struct error *error)
{
	const int type = rule_type_of_condition(condition);

	if (control_is_kernel(condition) &&
	    (json_object_get(condition, "exclusions") || json_object_get(condition, "level")))
		return fail(error, "usage",
			    "--exclude-name and --log-level are not for the kernel");
	if (type >= RULE_PROBE)
		return complete_probe(condition, type, error);
	if (json_object_get(condition, "location") || json_object_get(condition, "event_name"))
		return fail(
			error, "usage",
			"--location and --event-name need --type=kernel:kprobe or kernel:uprobe");
	return json_object_get(condition, "pattern") ||
	       !json_object_set_new(condition, "pattern", json_string("*")) || fail_memory(error);
}

void event_type_append(struct buffer *line, const json_t *condition)
{
	const char *text = member_text(condition, "location"),
		   *site = member_text(condition, "syscall_site");
	const int type = rule_type_of_condition(condition);
	struct user_location location;
	struct error ignored;

	if (type == RULE_TRACEPOINT)
		buffer_printf(line, "%s tracepoint",
			      control_is_kernel(condition) ? "kernel" : "user");
	else if (type == RULE_SYSCALL)
		buffer_printf(line, "kernel:syscall:%s", *site ? site : "entry+exit");
	else if (type != RULE_USERSPACE_PROBE || !location_parse_user(text, &location, &ignored))
		buffer_printf(line, "kernel:kprobe, location: %s", text);
	else
		buffer_printf(line, "kernel:uprobe, location type: %s, location: %s:%s%s%s",
			      *location.provider ? "SDT" : "ELF", location.path, location.provider,
			      *location.provider ? ":" : "", location.name);
}
