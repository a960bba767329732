/* The saved sessions that the daemon makes when it starts. The main thread only. */
#pragma once

#include "daemon/daemon.h"

/*
 * Reads a file or a folder of them, and any fault there is an error. With null it reads LTTng's
 * `auto` folders, where a fault is logged and passed over.
 */
bool autoload_read(const char *path, struct error *error);

/* Makes what was read. After an error, none of it is left. Call without the daemon's lock. */
bool autoload_make(struct daemon *daemon, bool verbose, struct error *error);
