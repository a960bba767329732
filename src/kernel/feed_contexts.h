/* The contexts of kernel events, with LTTng's names and types. Any thread. */
#pragma once

#include "kernel/tasks.h"
#include "shm/class.h"

/* What contexts and filters are read from. */
struct feed_context_values {
	struct kernel_task task;
	int32_t cpu;
};

enum {
	FEED_CONTEXT_TYPES = 10
};

/* Those of one channel. */
struct feed_contexts {
	struct furrow_field fields[FEED_CONTEXT_TYPES];
	uint32_t places[FEED_CONTEXT_TYPES];  /* In a record. */
	uint32_t sources[FEED_CONTEXT_TYPES]; /* In struct feed_context_values. */
	uint32_t count;
	uint32_t size;
	/* These, and those that filters read: what the task table must know. */
	const char *needed[FEED_CONTEXT_TYPES];
	size_t needed_count;
};

/* Passes over one that is there already. */
bool feed_contexts_add(struct feed_contexts *contexts, const char *name, struct error *error);

void feed_contexts_write(const struct feed_contexts *contexts,
			 const struct feed_context_values *values, char *record);

/* For a filter_scope, whose argument is the channel's contexts. */
bool feed_contexts_find(void *contexts, const char *name, struct furrow_field *field,
			uint32_t *offset);
