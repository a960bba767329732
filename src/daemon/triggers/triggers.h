/* Triggers: actions that the daemon takes when something happens. */
#pragma once

#include "daemon/daemon.h"

/* Ends all triggers and watchers, before the daemon closes. Call without the daemon's lock. */
void triggers_close(struct daemon *daemon);
