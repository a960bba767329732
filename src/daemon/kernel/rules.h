/* What a rule of the kernel has that others lack. Call with the daemon's lock. */
#pragma once

#include "daemon/request.h"

extern const char *const kernel_rule_type_names[KERNEL_RULE_TYPES];

/* Leaves the type alone if the request has none. */
bool kernel_rule_read_type(const struct request *request, enum kernel_rule_type *type,
			   struct error *error);

/* Completes a rule that has its pattern, and refuses what the kernel's rules cannot have. */
bool kernel_rule_read(const struct request *request, struct rule *rule, struct error *error);

/* Adds to a rule's description. */
bool kernel_rule_describe(const struct rule *rule, json_t *description);

/* It points into the rule. */
struct kernel_rule kernel_rule_of(const struct rule *rule);
