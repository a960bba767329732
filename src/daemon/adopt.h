/* Takes over what a killed daemon left in the run directory. The main thread, before it serves. */
#pragma once

#include "daemon/daemon.h"

/*
 * Applications see no change: the sessions keep their ids and their rings. Fails, and leaves all as
 * it is, if a session might be adopted at another try. One that never can is logged.
 */
bool adopt_sessions(struct daemon *daemon, struct error *error);

/* Call after the state has been published. Their counts start again at zero. */
void adopt_triggers(struct daemon *daemon);
