/* The types of rule that the kernel domain has, under each name that they have. */
#pragma once

#include <jansson.h>

struct rule_type {
	const char *name;    /* As requests have it, and the option that chooses it. */
	const char *element; /* As LTTng's XML has it. */
};

/* From RULE_PROBE on, a rule has a location. */
enum {
	RULE_TRACEPOINT,
	RULE_SYSCALL,
	RULE_PROBE,
	RULE_FUNCTION,
	RULE_USERSPACE_PROBE,
	RULE_TYPE_COUNT
};

extern const struct rule_type rule_types[RULE_TYPE_COUNT];

/* The index of the type of a request or a rule, which is a tracepoint's by default. */
int rule_type_of(const json_t *rule);

/* That of a trigger's condition, whose own `type` is something else. */
int rule_type_of_condition(const json_t *condition);
