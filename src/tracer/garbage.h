/* Memory that writers may still be reading. Call with the registry locked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct garbage {
	struct garbage *next;
	uintptr_t epoch;
	void *memory;		       /* From heap_alloc(), and holding this struct. */
	void (*release)(void *memory); /* Optional. */
};

/* Takes something that no new event can reach. */
void garbage_add(struct garbage *garbage);

/* Frees what it can without waiting for anybody, and says whether any is left. */
bool garbage_collect(void);
