/*
 * A wish, worked out so that each event needs only a look into a table. One thread at a time for
 * the plans of a feed.
 */
#pragma once

#include "kernel/events.h"
#include "kernel/feed_contexts.h"
#include "kernel/instance.h"
#include "kernel/probe.h"
#include "kernel/statedump.h"
#include "rules/filter.h"

/* One of the kernel's events. Plans share it, because formats are slow to parse. */
struct feed_source {
	unsigned users;
	char *key;
	uint64_t hash;
	char *system, *name; /* What to enable. */
	struct kernel_translator *translator;
	bool is_call;
};

struct feed_filter {
	struct feed_filter *next;
	_Alignas(8) char linked[];
};

/* What becomes of one kind of event. */
struct feed_route {
	struct feed_route *next;
	struct feed_source *source; /* Null for the state dump. */
	const struct furrow_event *event;
	uint32_t scalar_size, piece_count;
	uint32_t class_id; /* Zero until it first occurs. */
	/* Where the scalars name the task that is switched to or woken; or -1. */
	int32_t other_task;
	bool unfiltered;
	struct feed_filter *filters;
};

struct feed_plan {
	struct feed_plan *next;
	uint64_t since;	 /* It judges the events from this time on. */
	uint64_t listed; /* From this time on, the kernel follows no task of an earlier plan. */
	struct feed_route *routes;
	struct feed_route **by_id;
	uint32_t id_count;
	struct feed_route dump[KERNEL_DUMP_KINDS];
	struct feed_contexts contexts;
	struct kernel_wish wish; /* For the task table: it has no rules. */
	bool limited;		 /* By a tracker. */
	bool needs_task;	 /* For each event. */
	bool needs_table;
};

static inline bool feed_route_wanted(const struct feed_route *route)
{
	return route->unfiltered || route->filters;
}

/* Defines the probes that the wish needs, and enables nothing. `earlier` may be null. */
struct feed_plan *feed_plan_make(const struct kernel_wish *wish, const struct feed_plan *earlier,
				 struct kernel_probes *probes, struct error *error);
void feed_plan_free(struct feed_plan *plan);

/*
 * Makes its events, and those that the task table needs, the instance's. System calls only if it is
 * `recording`: while any is enabled, every process makes its calls by a slower path.
 */
bool feed_plan_enable(const struct feed_plan *plan, struct kernel_instance *instance,
		      bool recording, struct error *error);

/* The tracker that the kernel can apply itself, or null. */
const struct kernel_tracker *feed_plan_pids(const struct feed_plan *plan);

bool feed_plan_same_trackers(const struct feed_plan *one, const struct feed_plan *other);
