/*
 * Where in a ring its writers lost events, from when the drain learns of that until it has read so
 * far. Zeroed memory has none. One thread at a time.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct gaps {
	struct buffer queue;
	uint64_t losses; /* In all of them. */
};

/* The gap is before the first record that ends after `position`. */
void gaps_add(struct gaps *gaps, uint64_t position, uint64_t losses);

/* The first one's position, or UINT64_MAX. */
uint64_t gaps_next(const struct gaps *gaps);

/* Removes those before `position`, and returns their losses. */
uint64_t gaps_take_before(struct gaps *gaps, uint64_t position);

/* Removes all, and returns their losses. */
uint64_t gaps_clear(struct gaps *gaps);
