/*
 * Tells live viewers how far a session has got. The relay shows a packet once a beacon has passed
 * its end. The recorder's thread only.
 */
#pragma once

#include <stdint.h>

struct beacon {
	uint64_t next_tick;
	uint64_t follow_up;	/* Zero if none is due. */
	uint64_t bytes_covered; /* What had been written by the time of the last follow-up. */
};

struct recording;

/* If a beacon is due, drains every ring and sends it. Returns when the next is, or UINT64_MAX. */
uint64_t beacon_step(struct recording *recording);
