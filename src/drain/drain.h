/*
 * Turns the records of a ring into CTF streams. It checks only private copies, so nothing can
 * change between its check and its use, and a bad record costs only itself, or the rest of its
 * block if its size is what is bad. The recorder's thread only, but for drain_lane() in a crew.
 */
#pragma once

#include "drain/clock_map.h"
#include "drain/journal.h"
#include "drain/source.h"

/* The working memory of one thread: a recorder, or one of its helpers. */
struct drain {
	struct drain *lead; /* The recorder's, which may be this. */
	struct clock_map clock;
	struct journal *journal;
	struct undo_log undo;
	_Atomic uint64_t *heartbeat; /* Set to the time whenever work gets done. */

	/* Only the lead's count. */
	struct shm_gate *gate;
	/* Recursive. For these, the journal, sources, schemas, traces and the channels' tallies. */
	pthread_mutex_t lock;
	bool starved; /* A ring was left unread for want of memory. The owner clears this. */
	bool output_failing;
	struct error output_error; /* The latest; its code is null if there was none. */

	struct buffer window;
	struct codec_scratch scratch;
	struct ctf_packer packer;
};

/* For zeroed memory. */
void drain_init(struct drain *drain, struct journal *journal, _Atomic uint64_t *heartbeat);
void drain_init_helper(struct drain *drain, struct drain *lead, struct undo_log undo);

/* A record that has been checked, and is about to be written. */
struct inspected {
	const struct event_class *class;
	const char *body;
	const struct furrow_piece *pieces;
	uint64_t time;
	size_t event_size;
	uint64_t behind_head; /* How far its start is from the ring's head. */
	uint32_t cpu;
};

/* `admit` sees each event, and says whether to write it. */
struct inspector {
	bool (*admit)(struct inspector *inspector, const struct inspected *event);
	bool looks_on; /* drain_lane() writes the trace all the same. */
};

enum drain_depth {
	DRAIN_BULK, /* What is too little for a cheap write may stay in the ring. */
	DRAIN_ALL,
	DRAIN_SETTLE, /* The trace also shows all loss up to now. */
};

/*
 * Writes what the ring holds to the session's trace, and gives the room back. With an inspector,
 * events go to that alone. Without, drains that have one lead may work on different lanes at once.
 */
void drain_lane(struct drain *drain, struct source *source, struct lane *lane,
		enum drain_depth depth, struct inspector *inspector);

struct copy_order {
	struct ctf_trace *trace; /* Null to only have the packer count bytes. */
	uint64_t reach;		 /* Blocks that end this far behind the head are left out. */
	struct inspector *inspector;
};

/* Writes what the ring holds, and leaves the ring alone. Returns how many events. */
uint64_t drain_copy(struct drain *drain, struct source *source, struct lane *lane,
		    struct copy_order order);

/*
 * Shows the records from one position to another, or to the head, to an inspector that admits
 * none, and leaves the ring alone. Returns how far it got. `tally` gets what it could not read.
 */
uint64_t drain_peek(struct drain *drain, struct source *source, const struct lane *lane,
		    uint64_t from, uint64_t to, struct inspector *inspector, struct tally *tally);

/* Gives back the room before a record, without reading what is in it. */
void drain_skip(struct drain *drain, struct source *source, struct lane *lane, uint64_t position);

/* Forgets what the ring holds, and what it has lost. */
void drain_discard(struct drain *drain, struct source *source, struct lane *lane);

/* For a ring whose events stay in it. */
void drain_count_losses(struct drain *drain, struct source *source, struct lane *lane);
