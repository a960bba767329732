#include "cli/kernel_rule.h"

#include <string.h>

#include "cli/domain.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "control/location.h"

const struct rule_type *rule_type_chosen(const struct call *call)
{
	for (int type = 0; type < RULE_TYPE_COUNT; type++)
		if (option_named(call, rule_types[type].name))
			return &rule_types[type];
	return NULL;
}

bool rule_type_check(const struct call *call, struct error *error)
{
	const struct rule_type *type = rule_type_chosen(call);

	return !type || type == &rule_types[RULE_TRACEPOINT] ||
	       domain_chosen(call) == DOMAIN_KERNEL ||
	       fail(error, "usage", "--%s needs --kernel", type->name);
}

/* As a shell finds a command, and else in the current directory. */
static bool find_program(const char *name, char path[PATH_MAX], struct error *error)
{
	char found[PATH_MAX];

	if (!path_absolute(path_find_program(name, found) ? found : name, path, error))
		return false;
	return !access(path, F_OK) ||
	       fail(error, "usage", "cannot find the program '%.300s': %s", name, strerror(errno));
}

json_t *rule_location(int type, const char *text, struct error *error)
{
	struct kernel_location in_kernel;
	struct user_location in_program;
	char path[PATH_MAX];
	json_t *location;

	if (type != RULE_USERSPACE_PROBE) {
		if (!location_parse_kernel(text, &in_kernel, error))
			return NULL;
		location = json_string_nocheck(text);
	} else {
		if (!location_parse_user(text, &in_program, error) ||
		    !find_program(in_program.path, path, error))
			return NULL;
		location = location_of_user(path, in_program.provider, in_program.name);
	}
	if (!location)
		fail_memory(error);
	return location;
}
