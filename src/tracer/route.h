/*
 * An event's route: the channels that want it, and all that the write path needs to reach them.
 * A route is built whole, published by one store, and freed only when no thread can be reading it.
 * The write path reads routes; everything else needs the registry locked.
 */
#pragma once

#include "tracer/garbage.h"
#include "tracer/record.h"
#include "tracer/selector.h"

struct target {
	/* Read first: nothing else here may be followed while it says GATE_CLOSED. */
	const shared_u32 *_Atomic gate_state;
	struct sink *sink;
	struct ring first_ring;
	uint32_t ring_count;
	uint32_t class_id; /* Zero if the event cannot be recorded, and is only counted. */
	uint32_t tag;	   /* The class and the sink's mark. */
	uint32_t context_size;
	uint32_t largest_record;
	/* False if it has a selector, is urgent, or has contexts beyond the identity. */
	bool plain;
	bool urgent;
	struct selector *selector;
	struct context_plan *contexts;
};

struct route {
	struct shortcut shortcut;
	/* That of an only target is here, so that a rejected event goes no further. */
	struct selector *selector;
	uint32_t scalar_size;
	uint32_t piece_count;
	uint32_t target_count;
	struct garbage garbage;
	struct target targets[];
};

/* Gives the event a route to the sinks that want it now, and enables or disables it. */
void route_update(struct furrow_event *event);

/* The same for an event of the state dump, which goes only to the sinks that are due one. */
void route_update_for_dump(struct furrow_event *event);

/* The same for the event of a crash: to this sink, if any. Only a trigger's rules apply. */
void route_update_for_one(struct furrow_event *event, struct sink *sink);

/* Takes up the marks of a new child, which has one thread. The route may be null. */
void route_after_fork(struct route *route);

/* Shuts the ways to sinks that have ended, in a route that route_update() can no longer reach. */
void route_close_ended(struct route *route);
