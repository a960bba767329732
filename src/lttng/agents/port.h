/* The loopback port on which agents connect, and the file in which they find its number. */
#pragma once

#include "daemon/daemon.h"

/*
 * Returns the listener, which it opens the first time, and makes sure that the file names it. Fails
 * if the file is another living daemon's. The file is removed at exit. Call with the daemon's lock.
 */
int port_announce(const struct daemon *daemon, struct error *error);

/* The user at the other end of an accepted connection. Any thread. */
bool port_peer_uid(int connection, uid_t *uid);
