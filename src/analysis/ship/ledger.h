/*
 * Gives each row a key that depends on the trace's content alone: not on its folder, on how far it
 * has grown, on which chunks are read together, or on damage elsewhere in the file. An event's key
 * is `stream`, `time_ns` and `seq`; that of a loss is `stream` and `seq`. One thread at a time.
 */
#pragma once

#include "analysis/ship/rows.h"

/* For the items of one unmerged reader. Zeroed memory is ready. */
struct ship_ledger {
	uint64_t stream, seq; /* Of the last item. */
	uint64_t host;	      /* A hash. The same for all rows of a stream. */
	/* The rest is private. */
	const char *file;
	int64_t time;
	uint64_t tie;
	bool has_event;
};

/* Every item has to be given, in the reader's order. False if memory ran out. */
bool ship_ledger_enter(struct ship_ledger *ledger, struct ship_rows *rows,
		       const struct ctf_item *item);
