/* Turns the items of a reader into RowBinary rows of the tables in schema.h. One thread at a time.
 */
#pragma once

#include "analysis/ship/schema.h"
#include "ctf/reader.h"

/* For the items of one reader. Zeroed memory is ready. */
struct ship_rows {
	struct ship_rows_input *inputs;
	uint32_t input_capacity;
	struct ship_rows_scratch *scratch;
	uint64_t cut; /* The events so far that lack values: malformed, or too many. */
};

#define AUTO_SHIP_ROWS __attribute__((cleanup(ship_rows_free)))
void ship_rows_free(struct ship_rows *rows);

static inline enum ship_table ship_rows_table(const struct ctf_item *item)
{
	return item->kind == CTF_ITEM_EVENT ? SHIP_EVENTS : SHIP_LOSS;
}

/*
 * Appends exactly one row, for ship_rows_table(). It does not depend on the items before, so any
 * may be passed over. False if memory ran out.
 */
bool ship_rows_append(struct ship_rows *rows, const struct ctf_item *item, uint64_t stream,
		      uint64_t seq, struct buffer *out);
