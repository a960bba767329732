/* The main thread's loop: connections, signals, and processes that end. */
#pragma once

#include "daemon/daemon.h"

/* Calls `ready` once all is set up, and returns when a signal asks the daemon to end. */
bool loop_run(struct daemon *daemon, int listener, void (*ready)(void), struct error *error);
