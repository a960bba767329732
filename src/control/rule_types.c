#include "control/rule_types.h"

#include <string.h>

#include "control/client.h"

const struct rule_type rule_types[RULE_TYPE_COUNT] = {
	[RULE_TRACEPOINT] = { "tracepoint", "TRACEPOINT" },
	[RULE_SYSCALL] = { "syscall", "SYSCALL" },
	[RULE_PROBE] = { "probe", "PROBE" },
	[RULE_FUNCTION] = { "function", "FUNCTION" },
	[RULE_USERSPACE_PROBE] = { "userspace-probe", "USERSPACE_PROBE" },
};

static int find(const char *name)
{
	for (int type = 0; type < RULE_TYPE_COUNT; type++)
		if (!strcmp(rule_types[type].name, name))
			return type;
	return RULE_TRACEPOINT;
}

int rule_type_of(const json_t *rule)
{
	return find(member_text(rule, "type"));
}

int rule_type_of_condition(const json_t *condition)
{
	return find(member_text(condition, "rule_type"));
}
