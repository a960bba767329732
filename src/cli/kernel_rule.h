/* The options that choose the type of a kernel rule, and the place of a probe. */
#pragma once

#include "cli/command.h"
#include "control/rule_types.h"

enum {
	RULE_TYPE_CHOICE = 101
};

/* The one that the command line names, or null. */
const struct rule_type *rule_type_chosen(const struct call *call);

/* Refuses a type that only the kernel has, unless the command line names that domain. */
bool rule_type_check(const struct call *call, struct error *error);

/*
 * Checks a probe's location, and returns it as a new string. A program's path becomes absolute,
 * because the daemon has another directory and PATH.
 */
json_t *rule_location(int type, const char *text, struct error *error);
