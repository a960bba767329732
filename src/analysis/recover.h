/* Turns the ring files that a session left behind into a trace, with no daemon. One thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct recovery {
	unsigned sessions;
	uint64_t recorded;
	uint64_t damaged; /* Records, stretches and files that could not be read. */
};

/*
 * Reads every session at or below `path`, and changes nothing there. One session's trace goes
 * straight into `output`, and several each into a folder of its name. It has all that the rings
 * still hold, also what the daemon had written out, since that may not have reached its disk.
 */
bool recover(const char *path, const char *output, struct recovery *recovery, struct error *error);
