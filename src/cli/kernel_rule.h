/* The types of rule that the kernel domain has, and the options that choose them. */
#pragma once

#include "cli/command.h"

struct rule_type {
	const char *name;    /* As requests have it, and the option that chooses it. */
	const char *trigger; /* As add-trigger has it; null if it has none. */
	const char *element; /* As LTTng's XML has it. */
};

enum {
	RULE_TRACEPOINT,
	RULE_SYSCALL,
	RULE_PROBE,
	RULE_FUNCTION,
	RULE_USERSPACE_PROBE,
	RULE_TYPE_COUNT,
	RULE_TYPE_CHOICE = 101
};

extern const struct rule_type rule_types[RULE_TYPE_COUNT];

/* The index of the `type` of a request or a rule, which is a tracepoint's by default. */
int rule_type_of(const json_t *rule);

/* The one that the command line names, or null. */
const struct rule_type *rule_type_chosen(const struct call *call);

/* Refuses a type that only the kernel has, unless the command line names that domain. */
bool rule_type_check(const struct call *call, struct error *error);

/*
 * Checks a probe's location, and returns it as a new string. A program's path becomes absolute,
 * because the daemon has another directory and PATH.
 */
json_t *rule_location(int type, const char *text, struct error *error);
