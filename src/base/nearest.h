/* Finds the real name that a mistyped word is closest to. */
#pragma once

#include <stddef.h>

struct nearest {
	const char *word;
	const char *name; /* Null while nothing is close enough to suggest. */
	size_t distance;
};

void nearest_consider(struct nearest *nearest, const char *name);
