/* The types and places of kernel rules, as a saved session has them. */
#pragma once

#include "control/client.h"

/* What an <event> of the kernel domain adds to a rule: `type`, and `location` or `syscall_site`. */
bool saved_kernel_rule(const json_t *event, json_t *rule, struct error *error);

/*
 * The other way, for a probe: an object whose one member is the element within <attributes>, and
 * holds its children as strings. The caller owns it.
 */
json_t *saved_kernel_attributes(const json_t *rule, struct error *error);
