/* Writes what a flight recorder's rings hold as a trace. The recorder's thread only. */
#pragma once

#include "drain/drain.h"
#include "drain/sources.h"

/* A `max_size` other than zero keeps the newest events that fit, across all rings. `sink` may be
 * null. */
bool snapshot_take(struct sources *sources, struct drain *drain, const char *path,
		   struct ctf_sink *sink, uint64_t max_size, uint64_t *recorded,
		   struct error *error);
