/*
 * Copies a session's events to its tails. Where rings are drained it looks on; elsewhere it reads
 * them by a cursor of its own. A round visits every ring, and so tells up to what time the tails
 * have everything. The recorder's thread only, but for tap_attach().
 */
#pragma once

#include "drain/drain.h"
#include "drain/sources.h"

struct tail;

/* Zeroed memory is a tap with no tails, for which every function returns at once. */
struct tap {
	struct inspector inspector;
	struct tail *_Atomic arrivals;
	struct tail *tails;
	struct drain *drain;
	uint32_t traces_numbered;
	uint64_t damaged, overwritten; /* Met by its own cursor. */

	/* This round. */
	uint32_t everyone, newcomers; /* The bits of tails. */
	uint32_t stalled; /* Those that miss all of it. They are left out of `everyone`. */
	uint64_t drained_before;
	uint64_t horizon;
	bool busy;

	/* This ring. */
	struct schema *schema;
	uint32_t audience;
	uint64_t *ring_time;
};

/* With the daemon's lock. The tail is admitted in the next round. */
void tap_attach(struct tap *tap, struct tail *tail, struct shm_gate *gate);

void tap_begin_round(struct tap *tap, struct sources *sources, struct drain *drain, bool drains);

/* For drain_lane(); null if no tail takes events. */
struct inspector *tap_inspector(struct tap *tap, struct source *source, struct lane *lane);

/* For a ring that is not drained. */
void tap_read_lane(struct tap *tap, struct source *source, struct lane *lane);

/* Before the rings of ended processes are removed. */

/* Events from that time on may be yet to come in later rounds. UINT64_MAX says nothing. */
void tap_hold_back(struct tap *tap, uint64_t time);

void tap_end_round(struct tap *tap, struct sources *sources);

/* When an active session's next round is due, or UINT64_MAX. */
uint64_t tap_next_round(const struct tap *tap);

/* For when the session's tallies have been set to zero. */
void tap_forget_losses(struct tap *tap);

/* Tells the tails that the session has ended. */
void tap_close(struct tap *tap);
