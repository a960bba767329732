/*
 * A channel as this process sees it: what a daemon published about it, and its mappings.
 * Call with the registry locked. The write path reads what is constant once the sink is mapped.
 */
#pragma once

#include "shm/class.h"
#include "shm/context.h"
#include "shm/ring_file.h"
#include "shm/state.h"
#include "tracer/garbage.h"
#include "tracer/presence.h"

struct sink {
	struct sink *next;
	struct presence *presence;
	struct state_channel channel;

	/* From the latest state, into which `items` points. */
	bool published;
	bool recording;
	struct state_cursor items;
	uint32_t context_count;
	struct furrow_field context_fields[MAX_CONTEXTS];
	uint32_t context_places[MAX_CONTEXTS];
	uint32_t context_size;

	bool mapping_tried;
	const struct shm_gate *gate;
	struct shm_rings *file;
	struct ring_name name;
	struct shm_rings *_Atomic *spares; /* MAX_SPARE_RINGS of them, mapped as they are needed. */
	shared_u64 spare_retry_time;

	struct garbage garbage;
	char folder[];
};

extern struct sink *sinks;

/*
 * Makes the sinks of one daemon agree with its state, which must outlive them or the next call.
 * Without a thread to learn of a later start, stopped sessions are joined too.
 */
void sinks_apply(struct presence *presence, struct state_cursor state, bool join_stopped);

/* Frees, in time, the sinks that are no longer published. No route may lead to them any more. */
void sinks_retire(void);

bool sink_wants(const struct sink *sink, const struct furrow_event *event);

/* Maps the gate and the rings. What fails is reported, and tried again with the next state. */
void sink_map(struct sink *sink);

static inline struct class_contexts sink_contexts(const struct sink *sink)
{
	return (struct class_contexts){ sink->context_fields, sink->context_places,
					sink->context_count, sink->context_size };
}
