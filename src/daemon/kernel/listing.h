/* Answers `list-events` about the kernel. Call with the daemon's lock. */
#pragma once

#include "daemon/request.h"

bool kernel_request_list(struct request *request, struct error *error);
