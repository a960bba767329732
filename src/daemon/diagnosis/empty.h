/* Why a session has recorded nothing. Call with the daemon's lock. */
#pragma once

#include "daemon/daemon.h"

void explain_empty(json_t *warnings, const struct daemon *daemon, struct session *session);
