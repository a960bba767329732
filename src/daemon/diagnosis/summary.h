/* What the daemon says about a session. Call with the daemon's lock. NULL without memory. */
#pragma once

#include "daemon/request.h"

/* Its settings. */
json_t *description_of(const struct request *request, const struct session *session);

/*
 * Its settings and counts. The request's warnings explain each loss, and each rule that fell short.
 * Call it when a session stops: programs that run after that no longer count.
 */
json_t *summary_of(struct request *request, struct session *session);
