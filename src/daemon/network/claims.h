/*
 * A daemon notes each spool in a file under its own home, which outlasts the session, the daemon
 * and the run directory. That is how the next one finds what is still unsent. Call with the
 * daemon's own rights.
 */
#pragma once

#include "daemon/daemon.h"

bool claims_add(const struct daemon *daemon, const struct session *session,
		const struct outlet *outlet, struct error *error);
void claims_remove(uint64_t outlet);

/* At the start, after adoption: gives sessions their snapshots' spools, and finishes ownerless
 * ones. */
void claims_take_up(struct daemon *daemon);

/* Removes those whose spools are gone. */
void claims_sweep(void);
