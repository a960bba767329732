#include "daemon/kernel/rules.h"

#include <string.h>

#include "base/util.h"

enum {
	MAX_LOCATION = PATH_MAX + 1024
};

const char *const kernel_rule_type_names[KERNEL_RULE_TYPES] = {
	[KERNEL_TRACEPOINT] = "tracepoint",
	[KERNEL_SYSCALL] = "syscall",
	[KERNEL_PROBE] = "probe",
	[KERNEL_FUNCTION] = "function",
	[KERNEL_USERSPACE_PROBE] = "userspace-probe",
};

static const char *const site_names[] = {
	[SYSCALL_ENTRY] = "entry",
	[SYSCALL_EXIT] = "exit",
	[SYSCALL_ENTRY | SYSCALL_EXIT] = "entry+exit",
};

bool kernel_rule_read_type(const struct request *request, enum kernel_rule_type *type,
			   struct error *error)
{
	const char *name = NULL;

	if (!request_text(request, "type", &name, error))
		return false;
	for (int i = 0; name && i < KERNEL_RULE_TYPES; i++)
		if (!strcmp(name, kernel_rule_type_names[i])) {
			*type = (enum kernel_rule_type)i;
			return true;
		}
	return !name || fail(error, "usage",
			     "a kernel rule's type is tracepoint, syscall, probe, function or "
			     "userspace-probe, not '%.100s'",
			     name);
}

static bool read_sites(const struct request *request, struct rule *rule, struct error *error)
{
	const char *name = NULL;

	if (!request_text(request, "syscall_site", &name, error))
		return false;
	if (rule->type != KERNEL_SYSCALL)
		return !name || fail(error, "usage", "only a rule of system calls has a site");
	for (unsigned sites = SYSCALL_ENTRY; sites < COUNT_OF(site_names); sites++)
		if (!strcmp(name ?: "entry+exit", site_names[sites]))
			rule->syscall_sites = sites;
	return rule->syscall_sites ||
	       fail(error, "usage",
		    "a system call's site is entry, exit or entry+exit, not '%.100s'", name);
}

static bool read_location(const struct request *request, struct rule *rule, struct error *error)
{
	const char *type = kernel_rule_type_names[rule->type], *location = NULL;

	if (!request_text(request, "location", &location, error))
		return false;
	if (rule->type == KERNEL_TRACEPOINT || rule->type == KERNEL_SYSCALL)
		return !location || fail(error, "usage", "a %s rule has no location", type);
	if (!location || !*location)
		return fail(error, "usage", "a %s rule needs a location", type);
	if (strlen(location) > MAX_LOCATION)
		return fail(error, "usage", "a probe's location has at most %d bytes",
			    MAX_LOCATION);
	if (strchr(rule->pattern, '*'))
		return fail(error, "usage",
			    "a %s rule needs a name for its event, with no '*' in it", type);
	rule->location = strdup(location);
	return rule->location || fail_memory(error);
}

bool kernel_rule_read(const struct request *request, struct rule *rule, struct error *error)
{
	if (rule->has_level)
		return fail(error, "usage",
			    "--loglevel is not for the kernel, whose events have no log levels");
	if (rule->exclusion_count)
		return fail(error, "usage",
			    "--exclude is not for the kernel; enable the events that you want");
	return kernel_rule_read_type(request, &rule->type, error) &&
	       read_sites(request, rule, error) && read_location(request, rule, error);
}

bool kernel_rule_describe(const struct rule *rule, json_t *description)
{
	return !json_object_update_new(description,
				       json_pack("{ss ss ss? ss?}", "domain", KERNEL_DOMAIN, "type",
						 kernel_rule_type_names[rule->type], "location",
						 rule->location, "syscall_site",
						 site_names[rule->syscall_sites]));
}

struct kernel_rule kernel_rule_of(const struct rule *rule)
{
	return (struct kernel_rule){ .type = rule->type,
				     .pattern = rule->pattern,
				     .location = rule->location,
				     .syscall_sites = rule->syscall_sites,
				     .filter = rule->program.size ? rule->program.data : NULL,
				     .filter_size = rule->program.size };
}
