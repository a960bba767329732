/* Runs furrow-crash-helper. Async-signal-safe, for one thread at a time. */
#pragma once

#include "crash/request.h"

/* Returns when the helper has ended: null if it succeeded, or else why not, as a clause. */
const char *crash_spawn_helper(const struct crash_request *request);
