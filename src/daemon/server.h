/*
 * The control socket. Each connection gets a thread, so that a command can wait for applications
 * or a disk in straight-line code while others go on. The main thread.
 */
#pragma once

#include "daemon/daemon.h"

/* Returns the listening socket, which does not block. */
int server_listen(const struct daemon *daemon, struct error *error);

/* Takes a waiting connection. False if that failed for want of descriptors or memory. */
bool server_accept(struct daemon *daemon, int listener);
