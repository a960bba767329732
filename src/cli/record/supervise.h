/* Runs the command that `record` records, as if nothing stood between it and its caller. */
#pragma once

#include "base/error.h"

/* From now on, signals that would end this program wait, so that it can clean up. */
void supervise_hold_signals(void);

/*
 * Runs `words` until it ends, and passes on the signals that were sent to this program alone.
 * Fails if it was not run. Either way, `status` is what a shell would report.
 */
bool supervise_run(char **words, const char *rundir, int *status, struct error *error);
