/*
 * Rows on their way into one table. They are uploaded into a temporary table, counted there, and
 * then copied by one statement that leaves out those whose keys the table has. That statement is
 * harmless to repeat, and its fixed query_id keeps two of them from running at once.
 * One thread at a time.
 */
#pragma once

#include "analysis/ship/client.h"
#include "analysis/ship/ledger.h"

enum {
	SHIP_BATCH_STREAMS = 4096
};

/* Zeroed memory is an empty batch of events. */
struct ship_batch {
	enum ship_table table;
	struct buffer data;
	uint64_t rows, checksum, host;
	int64_t earliest, latest;
	/* The least key in the first stream, and the greatest in the last. */
	struct ship_place {
		int64_t time;
		uint64_t seq;
	} first, last;
	size_t stream_count;
	uint64_t streams[SHIP_BATCH_STREAMS];
};

/* Whether a row of this time, which the ledger has just entered, may join. */
bool ship_batch_has_room(const struct ship_batch *batch, const struct ship_ledger *ledger,
			 int64_t time);

/* False if memory ran out. */
bool ship_batch_add(struct ship_batch *batch, const struct ship_ledger *ledger,
		    struct ship_rows *rows, const struct ctf_item *item);

/* Keeps the memory. */
void ship_batch_clear(struct ship_batch *batch);

/* Retries until the server has every row. `present` is how many it had before. */
bool ship_batch_deliver(const struct ship_batch *batch, struct ship_client *client,
			const struct ship_schema *schema, uint64_t *present, struct error *error);

/* Waits for the inserts that a cluster's servers began before now, on whoever's behalf. */
bool ship_batch_settle(struct ship_client *client, const struct ship_schema *schema,
		       struct error *error);

/* Reads `count` numbers from the answer to a query in TabSeparated. */
bool ship_batch_numbers(const struct buffer *reply, uint64_t *numbers, size_t count,
			struct error *error);
