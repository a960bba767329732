/* Finds the real name that a mistyped word is closest to. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct nearest {
	const char *word;
	const char *name; /* Null while nothing is close enough to suggest. */
	size_t distance;
};

void nearest_consider(struct nearest *nearest, const char *name);

#define NEAREST_FAR SIZE_MAX

/*
 * How far a pattern is from an event's name, "provider:event": it may be mistyped, or lack either
 * part. NEAREST_FAR if the name is not worth suggesting.
 */
size_t nearest_event_distance(const char *pattern, const char *name);
