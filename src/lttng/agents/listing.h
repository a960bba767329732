/* The loggers of running programs. Call with the daemon's lock. */
#pragma once

#include "daemon/request.h"

/* Answers `list-events` for a domain. */
bool list_loggers(struct request *request, const struct domain *domain, struct error *error);
