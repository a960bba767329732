#include "kernel/events.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/nearest.h"
#include "base/util.h"
#include "kernel/dialect.h"
#include "kernel/feed.h"
#include "kernel/mount.h"
#include "kernel/probe.h"
#include "kernel/statedump.h"
#include "kernel/syscalls.h"
#include "kernel/translator.h"
#include "rules/glob.h"

struct kernel_entry {
	struct kernel_event event;
	char *name;
	/*
	 * Only for whoever names it. Raw system calls would double the others, and a probe cannot
	 * be removed by the tool that made it while anybody has it enabled.
	 */
	bool shy;
};

#define AUTO_INVENTORY __attribute__((cleanup(inventory_free)))

static void inventory_free(struct kernel_inventory *inventory)
{
	for (size_t i = 0; inventory->entries && i < inventory->count; i++)
		free(inventory->entries[i].name);
	free(inventory->entries);
	buffer_free(&inventory->text);
	*inventory = (struct kernel_inventory){ 0 };
}

void kernel_inventories_free(struct kernel_inventories *inventories)
{
	inventory_free(&inventories->tracepoints);
	inventory_free(&inventories->calls);
}

static const char *after(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* False for an event of the other type. */
static bool describe(struct kernel_event *event, enum kernel_rule_type type,
		     char name[KERNEL_NAME_SIZE])
{
	if (strcmp(event->system, "syscalls") != 0)
		return type == KERNEL_TRACEPOINT &&
		       kernel_dialect_name(event->system, event->ftrace_name, name);
	event->call = after(event->ftrace_name, "sys_enter_");
	event->site = event->call ? SYSCALL_ENTRY : SYSCALL_EXIT;
	if (!event->call)
		event->call = after(event->ftrace_name, "sys_exit_");
	return type == KERNEL_SYSCALL && event->call &&
	       snprintf(name, KERNEL_NAME_SIZE, "syscall_%s_%s",
			event->site == SYSCALL_ENTRY ? "entry" : "exit",
			event->call) < KERNEL_NAME_SIZE;
}

static bool is_shy(const struct kernel_event *event, const struct buffer *dynamic)
{
	char group[KERNEL_NAME_SIZE];

	snprintf(group, sizeof(group), ":%s/", event->system);
	return strcmp(event->system, "raw_syscalls") == 0 || strcmp(event->system, "ftrace") == 0 ||
	       after(event->system, "user_events") ||
	       (dynamic->data && strstr(dynamic->data, group));
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct kernel_entry *)a)->name,
		      ((const struct kernel_entry *)b)->name);
}

static bool inventory_read(struct kernel_inventory *inventory, enum kernel_rule_type type,
			   struct error *error)
{
	AUTO_BUFFER struct buffer dynamic = { 0 };
	size_t lines = 1;

	if (!kernel_tracefs_path(error))
		return false;
	if (!kernel_tracefs_read("available_events", &inventory->text))
		return fail_errno(error, "cannot read the kernel's list of events");
	if (type == KERNEL_TRACEPOINT && !kernel_tracefs_read("dynamic_events", &dynamic) &&
	    errno == ENOMEM)
		return fail_memory(error);
	for (size_t i = 0; i < inventory->text.size; i++)
		lines += inventory->text.data[i] == '\n';
	inventory->entries = calloc(lines, sizeof(*inventory->entries));
	if (!inventory->entries)
		return fail_memory(error);
	for (char *rest = inventory->text.data, *line; (line = strsep(&rest, "\n"));) {
		struct kernel_entry entry = { .event.system = strsep(&line, ":") };
		char name[KERNEL_NAME_SIZE];

		entry.event.ftrace_name = line;
		if (!line || after(entry.event.system, KERNEL_PROBE_GROUP_PREFIX) ||
		    !describe(&entry.event, type, name))
			continue;
		entry.event.name = entry.name = strdup(name);
		if (!entry.name)
			return fail_memory(error);
		entry.shy = is_shy(&entry.event, &dynamic);
		inventory->entries[inventory->count++] = entry;
	}
	if (type == KERNEL_SYSCALL && !inventory->count)
		return fail(
			error, "unsupported",
			"this kernel cannot trace system calls: it lacks CONFIG_FTRACE_SYSCALLS");
	qsort(inventory->entries, inventory->count, sizeof(*inventory->entries), compare_entries);
	return true;
}

static const char *listed_name(const struct kernel_entry *entry)
{
	return entry->event.call ? entry->event.call : entry->name;
}

static bool matches(const char *pattern, const char *name)
{
	return name && glob_matches(pattern, name, strlen(name));
}

static bool selects(const char *pattern, const struct kernel_entry *entry, bool by_alias)
{
	const struct kernel_event *event = &entry->event;
	const char *bare = after(pattern, "sys_");
	char qualified[2 * KERNEL_NAME_SIZE];

	if (event->call)
		return by_alias ? matches(bare ? bare : pattern,
					  kernel_syscall_alias(event->call)) ||
					  (bare && matches(bare, event->call))
				: matches(pattern, event->call);
	if (entry->shy && strcspn(pattern, "*") < strcspn(pattern, ":"))
		return false;
	if (!by_alias)
		return matches(pattern, entry->name);
	if (!strchr(pattern, ':'))
		return matches(pattern, event->ftrace_name);
	snprintf(qualified, sizeof(qualified), "%s:%s", event->system, event->ftrace_name);
	return matches(pattern, qualified);
}

static bool selects_any(const char *pattern, const struct kernel_inventory *inventory,
			bool by_alias)
{
	for (size_t i = 0; i < inventory->count; i++)
		if (selects(pattern, &inventory->entries[i], by_alias))
			return true;
	return false;
}

bool kernel_events_match(struct kernel_inventories *inventories, const struct kernel_rule *rule,
			 kernel_event_visitor *visit, void *context, struct error *error)
{
	struct kernel_inventory *inventory =
		rule->type == KERNEL_SYSCALL ? &inventories->calls : &inventories->tracepoints;
	const unsigned sites = rule->syscall_sites ?: SYSCALL_ENTRY | SYSCALL_EXIT;
	bool by_alias;

	if (!inventory->entries && !inventory_read(inventory, rule->type, error)) {
		inventory_free(inventory);
		return false;
	}
	/* A pattern that LTTng understands selects no more than it does there. */
	by_alias = !selects_any(rule->pattern, inventory, false);
	for (size_t i = 0; i < inventory->count; i++) {
		const struct kernel_entry *entry = &inventory->entries[i];

		if ((!entry->event.call || entry->event.site & sites) &&
		    selects(rule->pattern, entry, by_alias) && !visit(context, &entry->event))
			return false;
	}
	return true;
}

bool kernel_events_check(const struct kernel_rule *rule, struct error *error)
{
	AUTO_INVENTORY struct kernel_inventory inventory = { 0 };
	const bool calls = rule->type == KERNEL_SYSCALL;
	const char *kind = calls ? "system call" : "tracepoint";
	const char *call =
		after(rule->pattern, "syscall_entry_") ?: after(rule->pattern, "syscall_exit_");
	struct nearest nearest = { .word = rule->pattern };

	if (!inventory_read(&inventory, rule->type, error))
		return false;
	if (selects_any(rule->pattern, &inventory, false) ||
	    selects_any(rule->pattern, &inventory, true))
		return true;
	for (size_t i = 0; !calls && i < KERNEL_DUMP_KINDS; i++) {
		if (matches(rule->pattern, kernel_dump_events[i].name))
			return true;
		nearest_consider(&nearest, kernel_dump_events[i].name);
	}
	if (call)
		return fail(error, "no-event",
			    "this kernel has no %s '%s'; for a system call, use --syscall %s", kind,
			    rule->pattern, call);
	for (size_t i = 0; i < inventory.count; i++)
		nearest_consider(&nearest, listed_name(&inventory.entries[i]));
	if (nearest.name)
		return fail(error, "no-event", "this kernel has no %s '%s'; did you mean '%s'?",
			    kind, rule->pattern, nearest.name);
	return fail(error, "no-event",
		    "this kernel has no %s '%s'; 'furrow list --kernel%s' has them", kind,
		    rule->pattern, calls ? " --syscall" : "");
}

bool kernel_list(enum kernel_rule_type type, bool (*visit)(void *context, const char *name),
		 void *context, struct error *error)
{
	AUTO_INVENTORY struct kernel_inventory inventory = { 0 };

	if (!inventory_read(&inventory, type, error))
		return false;
	for (size_t i = 0; type == KERNEL_TRACEPOINT && i < KERNEL_DUMP_KINDS; i++)
		if (!visit(context, kernel_dump_events[i].name))
			return fail_memory(error);
	for (size_t i = 0; i < inventory.count; i++)
		if (inventory.entries[i].event.site != SYSCALL_EXIT &&
		    !visit(context, listed_name(&inventory.entries[i])))
			return fail_memory(error);
	return true;
}

static bool read_format(const char *system, const char *name, struct buffer *text,
			struct error *error)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "events/%s/%s/format", system, name);
	return kernel_tracefs_read(path, text) ||
	       fail_errno(error, "cannot read the format of the kernel's event %s:%s", system,
			  name);
}

struct kernel_translator *kernel_translator_open(const struct kernel_event *event,
						 const struct kernel_translator_options *options,
						 struct error *error)
{
	AUTO_BUFFER struct buffer format = { 0 };
	AUTO_BUFFER struct buffer probe = { 0 };

	if (!kernel_tracefs_path(error) ||
	    !read_format(event->system, event->ftrace_name, &format, error) ||
	    (options->probe_name &&
	     !read_format(options->probe_system, options->probe_name, &probe, error)))
		return NULL;
	return kernel_translator_compile(event, format.data, probe.data, options->syscall_buffers,
					 error);
}
