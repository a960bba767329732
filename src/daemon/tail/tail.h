/*
 * One `furrow tail`, as the bounded queue between a recorder, which never waits for it, and the
 * thread of its connection.
 */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/error.h"
#include "control/tail_stream.h"
#include "shm/layout.h"

struct tail_chunk {
	struct tail_chunk *next;
	size_t size;
	size_t charge; /* What it counts for against the queue's limit. */
	char data[];
};

struct tail {
	uint32_t bit; /* No other tail of the daemon has it. */
	int doorbell; /* Wakes the connection. */
	bool frees_rings;
	_Atomic size_t queued;
	_Atomic bool admitted, left;

	/* The recorder's thread only. */
	struct tail *next;
	struct buffer staged;
	struct tail_loss unposted;
	size_t allowance; /* Bytes that may yet pass without being charged. */
	uint64_t latest, marked;
	uint64_t lost_seen, overwritten_seen;
	bool broken; /* A frame was dropped for want of memory, so the rest makes no sense. */

	pthread_mutex_t lock;
	struct shm_gate *gate; /* Null once the recorder has let go. */
	struct tail_chunk *first, **last;
	struct tail_loss loss;
	bool whole; /* The recorder let go because the session ended, and queued all of it. */
};

/* The recorder and the connection both hold it, and the later to let go frees it. */
struct tail *tail_new(bool frees_rings, struct error *error);

/* The recorder's thread. */

bool tail_has_room(const struct tail *tail, size_t size);

/* Returns where the payload goes, or null if the tail is broken. It does not look for room. */
char *tail_add_frame(struct tail *tail, enum tail_frame_kind kind, size_t size);

/* Hands the frames and the loss so far to the connection. */
void tail_post(struct tail *tail);
void tail_let_go(struct tail *tail);

/* The connection's thread. Sends `reply` and then the stream, until either side ends, and lets go.
 */
void tail_serve(struct tail *tail, int fd, const char *reply);

/* Gives connections a moment to send what they have, before the daemon exits. Any thread. */
void tails_await(void);
