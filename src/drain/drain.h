/*
 * Turns the records of a ring into CTF streams. It works on a private copy, so nothing can change
 * a record between its check and its use, and a bad record costs only itself, or the rest of its
 * block if its size is what is bad. The recorder's thread only.
 */
#pragma once

#include "drain/clock_map.h"
#include "drain/journal.h"
#include "drain/source.h"

/* The working memory of one recorder. */
struct drain {
	struct clock_map clock;
	struct journal *journal;
	struct shm_gate *gate;
	_Atomic uint64_t *heartbeat; /* Set to the time whenever work gets done. */
	bool starved; /* A ring was left unread for want of memory. The owner clears this. */
	bool output_failing;
	struct error output_error; /* The latest; its code is null if there was none. */
	struct buffer window;
	struct codec_scratch scratch;
	struct ctf_packer packer;
};

/* For zeroed memory. */
void drain_init(struct drain *drain, struct journal *journal, _Atomic uint64_t *heartbeat);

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

/*
 * Writes what the ring holds to the session's trace, and gives the room back. With `settle`, the
 * trace also shows all loss up to now. With an inspector, events go to that alone.
 */
void drain_lane(struct drain *drain, struct source *source, struct lane *lane, bool settle,
		struct inspector *inspector);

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
