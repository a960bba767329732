#include "analysis/activity/table.h"

#include <string.h>

#include "base/util.h"

static struct activity_entry *place_of(struct activity_table *table, uint64_t high, uint64_t low)
{
	return &table->entries[activity_table_find(table, high, low) - table->entries];
}

static bool enlarge(struct activity_table *table)
{
	struct activity_table larger = { .capacity = LARGER(table->capacity * 2, 256),
					 .count = table->count };

	larger.entries = calloc(larger.capacity, sizeof(*larger.entries));
	if (!larger.entries)
		return false;
	for (size_t i = 0; i < table->capacity; i++) {
		const struct activity_entry *entry = &table->entries[i];

		if (entry->number)
			*place_of(&larger, entry->high, entry->low) = *entry;
	}
	free(table->entries);
	*table = larger;
	return true;
}

bool activity_table_put(struct activity_table *table, uint64_t high, uint64_t low, uintptr_t value)
{
	if (table->count >= table->capacity / 2 && !enlarge(table))
		return false;

	struct activity_entry *entry = place_of(table, high, low);

	table->count += !entry->number;
	*entry = (struct activity_entry){ .high = high, .low = low, .number = value };
	return true;
}

void activity_table_remove(struct activity_table *table, uint64_t high, uint64_t low)
{
	if (!activity_table_find(table, high, low)->number)
		return;

	struct activity_entry *entry = place_of(table, high, low);

	entry->number = 0;
	table->count--;
	/* Those that had to pass it would no longer be found. */
	for (size_t i = (size_t)(entry - table->entries) + 1;; i++) {
		entry = &table->entries[i & (table->capacity - 1)];
		if (!entry->number)
			return;

		const struct activity_entry moved = *entry;

		entry->number = 0;
		*place_of(table, moved.high, moved.low) = moved;
	}
}

void activity_table_clear(struct activity_table *table)
{
	free(table->entries);
	*table = (struct activity_table){ 0 };
}

void *activity_grow(void *array, uint32_t *capacity, size_t index, size_t item_size)
{
	if (index < *capacity)
		return array;

	const size_t count = LARGER(index + 1, (size_t)*capacity * 2);
	char *larger = count <= UINT32_MAX ? reallocarray(array, count, item_size) : NULL;

	if (!larger)
		return NULL;
	memset(larger + *capacity * item_size, 0, (count - *capacity) * item_size);
	*capacity = (uint32_t)count;
	return larger;
}
