/* Writes what a flight recorder's rings hold as a trace. The recorder's thread only. */
#pragma once

#include "daemon/recording.h"

/* A `max_size` other than zero keeps the newest events that fit, across all rings. */
bool snapshot_take(struct recording *recording, const char *path, uint64_t max_size,
		   uint64_t *recorded, struct error *error);
