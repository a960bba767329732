/* How a long-running program starts. The main thread only, before there are others. */
#pragma once

#include "base/error.h"

/* Fills the standard streams, resets signals, and takes all the descriptors that it may. */
void service_prepare(void);

/*
 * Returns in a child, with the descriptor for service_announce(), or -1. The parent exits when the
 * child is ready, or as the child does.
 */
int service_detach(struct error *error);

/* If `ready` is -1, it tells systemd. `silent` leads the standard streams to /dev/null. */
void service_announce(int ready, bool silent);
