/* The contexts of a channel: where they lie in its records, and how an event finds their values. */
#pragma once

#include "shm/class.h"
#include "shm/context.h"
#include "tracer/presence.h"
#include "tracer/thread.h"

enum {
	CONTEXTS_MAX_SIZE = sizeof(struct identity) + MAX_CONTEXTS * sizeof(uint64_t)
};

/*
 * A record has as much of the identity as is wanted, then `ip`, then the others. Routes share a
 * plan, and it never changes.
 */
struct context_plan {
	uint32_t references;
	uint32_t sources; /* One bit for each enum context_source. */
	uint32_t identity_size;
	uint32_t size;
	uint32_t count;
	struct context_step {
		struct context_type type;
		uint32_t place; /* For the call stack, that of its length. */
	} steps[MAX_CONTEXTS];

	uint32_t field_count;
	struct furrow_field fields[MAX_CONTEXTS + 1];
	uint32_t places[MAX_CONTEXTS + 1];
	char names[MAX_CONTEXTS][CONTEXT_NAME_SIZE];
};

static inline uint32_t context_bit(enum context_source source)
{
	return 1U << source;
}

/* These need the registry locked. A null plan has no contexts. */

/* Makes the plan if need be. False if the context is unknown, or there is no room for it. */
bool context_plan_add(struct context_plan **plan, const char *name);
struct context_plan *context_plan_share(struct context_plan *plan);
void context_plan_release(struct context_plan *plan);
struct class_contexts context_plan_describe(const struct context_plan *plan);

/* Reports the contexts that will have no true value in this process. */
void context_plan_probe(const struct context_plan *plan, const struct presence *presence);

/* These are for the write path, and keep errno. */

void contexts_gather(struct thread *self, uint32_t sources, const void *ip,
		     struct context_values *values);

/* Writes the plan's `size` bytes. `depth` is that of the call stack. */
void contexts_write(struct thread *self, const struct context_plan *plan,
		    const struct presence *presence, const void *ip, uint32_t depth, char *to);
