/* LTTng's three logging domains, as the daemon's domain_provider. Any thread. */
#pragma once

#include <stdint.h>

#include "daemon/selection/domain.h"

/* By the number with which an agent registers. Null if there is none. */
const struct domain *agent_domain(uint32_t number);

/* Java's agents show rules' filters to the application. Python's has no use for them. */
bool agent_wants_filters(const struct domain *domain);
