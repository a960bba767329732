/* Counts the threads that are inside a provider, so that it is not unloaded under them. */
#ifndef LTTNG_SOURCE_GATE_H
#define LTTNG_SOURCE_GATE_H

#include <lttng/furrow-abi.h>

enum {
	GATE_LANES = 64
};

/* Never freed: a thread may be about to count itself in a gate that has just closed. */
struct furrow_lttng_gate {
	struct {
		_Alignas(64) int inside;
	} lanes[GATE_LANES];
};

/* Any thread, and signal handlers. See struct furrow_lttng_linker. */
int *furrow_gate_enter(struct furrow_lttng_site *site);
void furrow_gate_leave(int *ticket);

/* Waits for the other threads to leave a gate that no site has any more. */
void furrow_gate_drain(struct furrow_lttng_gate *gate);

/* Forgets the threads that a child of fork does not have. */
void furrow_gate_after_fork(struct furrow_lttng_gate *gate);

#endif
