/* Moves what a session has written to its archives, as a whole trace. The recorder's thread only.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/error.h"

/* Zero turns either off. */
struct rotation_schedule {
	uint64_t timer_us;
	uint64_t size;
};

struct rotation {
	struct rotation_schedule schedule;
	/* When the current chunk began. Its number and its date are in the journal. */
	uint64_t began_ns;
	uint64_t bytes_before;
};

struct recording;

/* Drains the rings and archives the current chunk: each event is on one side of the seam. */
bool rotation_rotate(struct recording *recording, char path[PATH_MAX], struct error *error);

/* Rotates if the schedule says so. Returns when the timer will, or UINT64_MAX. */
uint64_t rotation_step(struct recording *recording);

/* The current chunk begins now. */
void rotation_restart(struct recording *recording);

/* Finishes a rotation during which the last daemon was killed. */
void rotation_resume(struct recording *recording);
