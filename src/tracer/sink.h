/*
 * A channel as this process sees it: what a daemon published about it, and its mappings.
 * Call with the registry locked. The write path reads what is constant once the sink is mapped.
 */
#pragma once

#include "shm/ring_file.h"
#include "shm/state.h"
#include "tracer/contexts.h"
#include "tracer/garbage.h"
#include "tracer/presence.h"

/* What blocked writers know of a daemon that makes no room. A mark stands for a `progress`. */
struct stall {
	shared_u64 mark;
	shared_u64 dead_mark;
	shared_u64 next_check;
	shared_u32 doubts;
};

/* One instant, on both clocks. */
struct sink_moment {
	uint64_t ticks, ns;
};

struct sink {
	struct sink *next;
	struct presence *presence;
	uint64_t session;
	struct state_channel channel;
	uint64_t blocking_timeout_us; /* Zero if this process may not block. */
	bool disowned;		      /* Its rings are those of the parent process. */

	/* From the latest state, into which `items` points. */
	bool published;
	bool recording;
	struct state_cursor items;
	struct context_plan *contexts;
	bool joined; /* Recording, in a session that is active. */
	bool dump_due;
	uint32_t statedump;

	bool mapping_tried;
	const struct shm_gate *gate;
	struct shm_rings *file;
	struct ring_name name;
	uint64_t token;			   /* Of the process, if the rings are its own. */
	struct shm_rings *_Atomic *spares; /* MAX_SPARE_RINGS of them, mapped as they are needed. */
	shared_u64 spare_retry_time;
	struct stall stall;
	uint32_t ordinal; /* Among the processes that have joined these rings. */
	struct sink_moment joined_at;

	struct garbage garbage;
	char folder[];
};

extern struct sink *sinks;

/*
 * The bits of a tag by which a process that has crashed knows its own records in shared rings.
 * They cost nothing, since a route holds the whole tag.
 */
static inline uint32_t sink_mark(const struct sink *sink)
{
	return (sink->ordinal % RECORD_CPU_MASK + 1) << RECORD_CPU_SHIFT;
}

struct sink_moment sink_moment_now(void);

/* Reads the environment. */
void sinks_init(void);

/* Makes the next sinks_apply() treat this process as a newcomer, and takes new marks. */
void sinks_after_fork(void);

/*
 * Makes the sinks of one daemon agree with its state, which must outlive them or the next call.
 * Without a thread to learn of a later start, stopped sessions are joined too. Says whether
 * any sink began or ceased to record.
 */
bool sinks_apply(struct presence *presence, struct state_cursor state, bool join_stopped);

/* Whether the state stops a session that this process is recording to. */
bool sinks_would_stop(const struct presence *presence, struct state_cursor state);

/* Frees, in time, the sinks that are no longer published. No route may lead to them any more. */
void sinks_retire(void);

/* Maps the gate and the rings. What fails is reported, and tried again with the next state. */
void sink_map(struct sink *sink);
