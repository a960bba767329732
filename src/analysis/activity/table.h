/* A hash table from pairs of numbers to numbers or pointers. Zeroed memory is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct activity_entry {
	uint64_t high, low;
	union {
		uintptr_t number; /* Zero in a free entry. */
		void *pointer;
	};
};

struct activity_table {
	struct activity_entry *entries;
	size_t capacity, count;
};

/* The entry of a key, or a free one, which is not to be written. */
static inline const struct activity_entry *activity_table_find(const struct activity_table *table,
							       uint64_t high, uint64_t low)
{
	static const struct activity_entry nothing;
	const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
	const uint64_t mixed = (high * golden ^ low) * golden;

	if (!table->capacity)
		return &nothing;
	for (size_t i = mixed >> (64 - __builtin_ctzll(table->capacity));; i++) {
		const struct activity_entry *entry = &table->entries[i & (table->capacity - 1)];

		if (!entry->number || (entry->high == high && entry->low == low))
			return entry;
	}
}

/* Adds or replaces. The value is not zero. False if memory ran out. */
bool activity_table_put(struct activity_table *table, uint64_t high, uint64_t low, uintptr_t value);
void activity_table_remove(struct activity_table *table, uint64_t high, uint64_t low);
void activity_table_clear(struct activity_table *table);

/* The array with room for item `index`, and new items zeroed. Null leaves it as it was. */
void *activity_grow(void *array, uint32_t *capacity, size_t index, size_t item_size);
