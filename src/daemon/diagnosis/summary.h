/* What the daemon says about a session. Call with the daemon's lock. NULL without memory. */
#pragma once

#include "daemon/request.h"

/* Its settings. */
json_t *description_of(const struct request *request, const struct session *session);

/* Its settings and counts. Explains each loss in the request's warnings. */
json_t *summary_of(struct request *request, struct session *session);
