/*
 * Finds this process's newest records in the rings, drained or not. Call with the registry locked;
 * safe in a signal handler.
 */
#pragma once

#include "tracer/crash_hook.h"

/* Null if there are none, or no memory. The result lasts until the next call. */
const struct crash_recent *recent_collect(void);
