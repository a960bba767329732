/*
 * The thread that talks to agents. It holds the daemon's lock except while it waits, and does not
 * exist until a domain is used. Call with the daemon's lock.
 */
#pragma once

#include "daemon/request.h"
#include "lttng/agents/peer.h"

/* Makes sure that agents can find the daemon. */
bool service_open(struct daemon *daemon, struct error *error);

void service_published(struct daemon *daemon);

/*
 * Gives busy agents a second, without the lock, so that the next message of a running program obeys
 * the command. One that misses it is named in a warning, and is not waited for until it catches up.
 */
void service_settle(struct request *request);

struct peer *service_peers(void);
