/* Why a session has recorded nothing. Call with the daemon's lock. */
#pragma once

#include "daemon/daemon.h"

/* With `own_events`, it has only those with which libfurrow describes a process. */
void explain_empty(json_t *warnings, const struct daemon *daemon, struct session *session,
		   bool own_events);
