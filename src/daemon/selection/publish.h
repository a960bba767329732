/* Tells applications what to record, by replacing the state file. Call with the daemon's lock. */
#pragma once

#include "daemon/daemon.h"

bool publish_state(struct daemon *daemon, struct error *error);
