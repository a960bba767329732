/* Runs the command that `record` records, as if nothing stood between it and its caller. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* From now on, signals that would end this program wait, so that it can clean up. */
void supervise_hold_signals(void);

/* What must be done once the command has a process, and before it is executed. */
struct supervise_gate {
	bool (*open)(void *context, pid_t command, struct error *error);
	void *context;
};

/*
 * Runs `words` until it ends, and passes on the signals that were sent to this program alone.
 * Fails if it was not run. Either way, `status` is what a shell would report.
 * `signal_number` is set if a signal killed the command. If the gate fails, `status` is left alone.
 */
bool supervise_run(char **words, const char *rundir, const struct supervise_gate *gate, int *status,
		   int *signal_number, struct error *error);
