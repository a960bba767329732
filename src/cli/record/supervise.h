/* Runs the command that `record` records, as if nothing stood between it and its caller. */
#pragma once

#include "base/error.h"

/* From now on, signals that would end this program wait, so that it can clean up. */
void supervise_hold_signals(void);

/*
 * Runs `words` until it ends, and passes on the signals that were sent to this program alone.
 * Fails if it was not run. Either way, `status` is what a shell would report.
 * `signal_number` is set if a signal killed the command.
 */
bool supervise_run(char **words, const char *rundir, int *status, int *signal_number,
		   struct error *error);
