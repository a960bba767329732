/* A session's folder in the run directory, and the gate in it. Any thread. */
#pragma once

#include "base/error.h"
#include "shm/layout.h"

/*
 * Makes `folder`, and maps a closed gate in it. With `elsewhere`, that is the directory that is
 * made, and `folder` is a link to it.
 */
struct shm_gate *gate_create(const char *folder, const char *elsewhere, struct error *error);

/* Maps the gate that an earlier daemon made, as it is. */
struct shm_gate *gate_adopt(const char *folder, struct error *error);

/* Ends the session of an earlier daemon. */
void gate_abandon(const char *folder);

/*
 * Opens the gate, with the clock that can be trusted now. `with_kernel` is true of a session
 * that has a kernel channel.
 */
void gate_open(struct shm_gate *gate, bool with_kernel);

/* Moves an open gate to another clock, if the kernel has. */
void gate_review_clock(struct shm_gate *gate, bool with_kernel);

/* Returns whether it was open. */
bool gate_close(struct shm_gate *gate);

void gate_ring_doorbell(struct shm_gate *gate);

/* Wakes writers that are blocked. */
void gate_announce_progress(struct shm_gate *gate);

/* Tells applications that the session is over, and removes the folder. */
void gate_end(struct shm_gate *gate, const char *folder);
void gate_unmap(struct shm_gate *gate);
