#include "analysis/report/table.h"

#include <string.h>

#include "base/util.h"

enum {
	SPARSE_BELOW = 1 << 15,
};

static struct report_key *slot(const struct report_table *table, size_t index)
{
	return (void *)(table->rows + (index & (table->capacity - 1)) * table->row_size);
}

static size_t home(uint64_t number, uint32_t owner)
{
	const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
	const uint64_t mixed = (number + owner * golden) * golden;

	return (size_t)((mixed ^ mixed >> 32) * golden >> 32);
}

/* The key's row, or the free one where it belongs. */
static inline struct report_key *probe(const struct report_table *table, uint64_t number,
				       uint32_t owner)
{
	for (size_t index = home(number, owner);; index++) {
		struct report_key *key = slot(table, index);

		if (!key->is_used || (key->number == number && key->owner == owner))
			return key;
	}
}

void report_table_prefetch(const struct report_table *table, uint64_t number, uint32_t owner)
{
	if (table->count) {
		const char *row = (const char *)slot(table, home(number, owner));

		/* A removal looks at the next row too. */
		__builtin_prefetch(row);
		__builtin_prefetch(row + table->row_size);
	}
}

void *report_table_find(const struct report_table *table, uint64_t number, uint32_t owner)
{
	struct report_key *key = table->count ? probe(table, number, owner) : NULL;

	return key && key->is_used ? key : NULL;
}

static __attribute__((noinline)) bool grow(struct report_table *table, size_t row_size)
{
	struct report_table larger = { .row_size = row_size,
				       .capacity = LARGER(table->capacity * 2, 64),
				       .count = table->count };

	larger.rows = calloc(larger.capacity, row_size);
	if (!larger.rows)
		return false;
	for (size_t i = 0; i < table->capacity; i++) {
		const struct report_key *key = slot(table, i);

		if (key->is_used)
			memcpy(probe(&larger, key->number, key->owner), key, row_size);
	}
	free(table->rows);
	*table = larger;
	return true;
}

void *report_table_get(struct report_table *table, size_t row_size, uint64_t number, uint32_t owner)
{
	/* Collisions cost more time than a small table's spare rows cost memory. */
	const size_t quarters = table->capacity < SPARSE_BELOW ? 1 : 3;

	if (table->count >= table->capacity / 4 * quarters && !grow(table, row_size))
		return NULL;

	struct report_key *key = probe(table, number, owner);
	table->count += !key->is_used;
	*key = (struct report_key){ number, owner, true };
	return key;
}

void report_table_remove(struct report_table *table, void *row)
{
	const size_t mask = table->capacity - 1;
	size_t hole = (size_t)((char *)row - table->rows) / table->row_size;

	/* A search ends at a free row, so rows that were pushed past this one move back. */
	for (size_t index = hole + 1; slot(table, index)->is_used; index++) {
		const struct report_key *key = slot(table, index);

		if (((index - home(key->number, key->owner)) & mask) >= index - hole) {
			memcpy(slot(table, hole), key, table->row_size);
			hole = index;
		}
	}
	memset(slot(table, hole), 0, table->row_size);
	table->count--;
}
