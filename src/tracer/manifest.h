/*
 * The descriptions of every event class that this process has had, as its process files list them.
 * A library that is loaded again finds its old entry. Call with the registry locked.
 */
#pragma once

#include <furrow/abi.h>

struct manifest {
	char *data;
	size_t size;
	size_t capacity;
};

extern struct manifest manifest;

/* A part of the manifest; empty if there was no memory for it. */
struct manifest_range {
	size_t offset;
	size_t size;
};

/* Lists the events as loaded, and returns their entry. */
struct manifest_range manifest_add(struct furrow_event *const *events, size_t count);

/* Lists an entry as unloaded, and returns the part that changed. */
struct manifest_range manifest_remove(struct manifest_range entry);
