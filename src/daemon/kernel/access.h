/* Who may trace the kernel. Any thread, without the daemon's lock. */
#pragma once

#include "daemon/request.h"

/* Refuses a request about the kernel that this client, or this daemon, cannot make. */
bool kernel_request_admit(const struct request *request, struct error *error);

/* Refuses a rule that this kernel cannot serve, or that is about a file the client cannot read. */
bool kernel_request_check_rule(const struct request *request, const struct rule *rule,
			       struct error *error);
