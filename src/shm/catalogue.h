/*
 * The catalogue gives all processes that share a set of rings the same id for the same class, with
 * no lock: it is a hash table in the ring file whose entries are written whole, and then linked by
 * one compare-and-swap. A writer that dies wastes an entry at most. Any thread.
 */
#pragma once

#include "shm/ring.h"

struct catalogue {
	struct shm_rings *file;
	char *entries;
};

struct catalogue catalogue_of(struct shm_rings *file, const struct ring_geometry *geometry);

/* Returns the id of this description, or zero if there is no room for it. */
uint32_t catalogue_add(const struct catalogue *catalogue, const char *description, uint32_t size);

/* Returns a checked copy for the caller to free, or NULL. */
char *catalogue_read(const struct catalogue *catalogue, uint32_t id, uint32_t *size);

void catalogue_for_each(const struct catalogue *catalogue,
			void (*visit)(void *context, uint32_t id), void *context);
