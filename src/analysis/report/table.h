/*
 * A hash table whose rows lie in one array, and begin with their key. Rows move when one is added
 * or removed. Zeroed memory is an empty table. One thread at a time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct report_key {
	uint64_t number;
	uint32_t owner;
	bool is_used;
};

struct report_table {
	char *rows;
	size_t row_size, capacity, count;
};

/* Null if there is none. */
void *report_table_find(const struct report_table *table, uint64_t number, uint32_t owner);

/* The key's row, which is added, zeroed, if there is none. Null if memory ran out. */
void *report_table_get(struct report_table *table, size_t row_size, uint64_t number,
		       uint32_t owner);

/* Has the processor fetch the place of a key that will soon be wanted. */
void report_table_prefetch(const struct report_table *table, uint64_t number, uint32_t owner);

/* Another row may take its place. */
void report_table_remove(struct report_table *table, void *row);

/* Of an index below `capacity`. Null if no row is there. */
static inline void *report_table_row(const struct report_table *table, size_t index)
{
	struct report_key *key = (void *)(table->rows + index * table->row_size);

	return key->is_used ? key : NULL;
}
