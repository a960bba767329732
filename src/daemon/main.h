/* The daemon's life, for the programs that are the daemon. The main thread only. */
#pragma once

#include "daemon/daemon.h"

/* Each may be null. None is called with the daemon's lock. */
struct daemon_hooks {
	/* The run directory is taken, and no client can connect yet. */
	bool (*starting)(struct daemon *daemon, struct error *error);
	/* Clients can connect. */
	void (*ready)(void);
};

/*
 * Serves as `daemon_options` say until a signal ends it. With another daemon in the run directory,
 * the error's code is "running". In the background it returns in the child only, and the parent
 * exits with the child's status if that ends before it is ready.
 */
bool daemon_main(const struct daemon_hooks *hooks, struct error *error);
