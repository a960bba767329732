#include "tracer/route.h"

#include <string.h>

#include "shm/catalogue.h"
#include "tracer/heap.h"
#include "tracer/screen.h"
#include "tracer/thread.h"

static const shared_u32 closed = GATE_CLOSED, always_open = GATE_MONOTONIC;

static uint32_t class_id(const struct furrow_event *event, struct sink *sink)
{
	const struct class_contexts contexts = context_plan_describe(sink->contexts);
	const struct catalogue catalogue = catalogue_of(sink->file, &sink->channel.geometry);
	const size_t size = class_encode(event, &contexts, NULL, 0);
	char *description = size <= CLASS_MAX_DESCRIPTION ? heap_alloc(size) : NULL;
	uint32_t id = 0;

	if (description) {
		class_encode(event, &contexts, description, size);
		id = catalogue_add(&catalogue, description, (uint32_t)size);
	}
	heap_free(description);
	if (!id)
		presence_report(sink->presence, "found no room to describe the event %s",
				event->name);
	return id;
}

static bool has_only(const struct context_plan *contexts, uint32_t sources)
{
	return !contexts || !(contexts->sources & ~sources);
}

static void aim(struct target *target, const struct furrow_event *event, struct sink *sink)
{
	sink_map(sink);
	target->sink = sink;
	target->urgent = sink->channel.flags & CHANNEL_URGENT;
	STORE(target->gate_state, sink->gate ? &sink->gate->state : &always_open);
	if (!sink->file)
		return;
	target->first_ring = ring_at(sink->file, &sink->channel.geometry, 0);
	target->ring_count = sink->channel.geometry.ring_count;
	target->class_id = class_id(event, sink);
	target->tag = target->class_id | sink_mark(sink);
	target->contexts = context_plan_share(sink->contexts);
	target->context_size = context_plan_describe(sink->contexts).size;
	target->largest_record = (uint32_t)ring_largest_record(target->first_ring.block_size);
}

static void add_shortcut(struct route *route)
{
	const struct target *only = &route->targets[0];
	const struct ring *ring = &only->first_ring;
	const uint32_t size =
		(uint32_t)sizeof(struct shm_record) + only->context_size + route->scalar_size;
	const struct shm_record header = { size, only->tag, 0 };
	const bool direct =
		route->target_count == 1 && only->class_id && !only->urgent &&
		has_only(only->contexts, context_bit(CONTEXT_IDENTITY) | context_bit(CONTEXT_IP));
	const bool at_once = direct && !route->selector && thread_has_rseq();
	const bool in_words = !route->piece_count && route->scalar_size <= SHORTCUT_SCALARS;

	route->shortcut = (struct shortcut){
		.gate_state = at_once && in_words ? LOAD(only->gate_state) : &closed,
		.pieces_gate_state = at_once ? LOAD(only->gate_state) : &closed,
		.later_gate_state = direct ? LOAD(only->gate_state) : &closed,
		.scalar_size = route->scalar_size,
		.identity_size = only->contexts ? only->contexts->identity_size : 0,
		.ring_count = only->ring_count,
		.context_size = only->context_size,
		.rings = ring->shared,
		.data = ring->data,
		.ring_size = ring->size,
		.ring_mask = ring->size - 1,
		.stride = ring_stride(ring->block_size),
		.padded_size = round_up(size, RECORD_ALIGNMENT),
	};
	memcpy(&route->shortcut.size_and_tag, &header, sizeof(uint64_t));
}

static void release(void *memory)
{
	struct route *route = memory;

	selector_free(route->selector);
	for (uint32_t i = 0; i < route->target_count; i++) {
		selector_free(route->targets[i].selector);
		context_plan_release(route->targets[i].contexts);
	}
}

static void complete(struct route *route, const struct furrow_event *event)
{
	route->garbage = (struct garbage){ .memory = route, .release = release };
	class_measure(event, &route->scalar_size, &route->piece_count);
	if (route->target_count == 1)
		route->selector = TAKE(route->targets[0].selector, NULL);
	for (uint32_t i = 0; i < route->target_count; i++) {
		struct target *target = &route->targets[i];

		target->plain = !target->selector && !target->urgent &&
				has_only(target->contexts, context_bit(CONTEXT_IDENTITY));
	}
	add_shortcut(route);
}

static bool may_want(const struct sink *sink, const struct furrow_event *event, bool dump)
{
	return (dump ? sink->dump_due : sink->recording) && selector_matches(sink, event);
}

static void add_targets(struct route *route, const struct furrow_event *event, bool dump,
			uint32_t urgency)
{
	struct selector *selector;

	LIST_FOR_EACH(sink, sinks) {
		if ((sink->channel.flags & CHANNEL_URGENT) != urgency ||
		    !may_want(sink, event, dump))
			continue;
		if (!route) {
			presence_report(sink->presence, "had no memory to enable the event %s",
					event->name);
		} else if (selector_make(sink, event, &selector)) {
			route->targets[route->target_count].selector = selector;
			aim(&route->targets[route->target_count++], event, sink);
		}
	}
}

static struct route *build(const struct furrow_event *event, bool dump)
{
	uint32_t most = 0;

	LIST_FOR_EACH(sink, sinks)
		most += may_want(sink, event, dump);
	if (!most)
		return NULL;

	struct route *route = heap_alloc(sizeof(*route) + most * sizeof(route->targets[0]));
	/* A snapshot that the event triggers must already hold it. */
	add_targets(route, event, dump, 0);
	add_targets(route, event, dump, CHANNEL_URGENT);
	if (!route || !route->target_count) {
		heap_free(route);
		return NULL;
	}
	complete(route, event);
	return route;
}

static int value_for_enabled(const struct route *route)
{
	if (route && route->selector && !route->selector->next)
		return screen_add(filter_get_screen((const void *)route->selector->filter));
	return route ? SCREEN_NONE : 0;
}

/* Whichever screen a writer pairs with whichever route, it records what both rules accept. */
static void replace(struct furrow_event *event, struct route *route)
{
	struct route *old = event->route;

	if (!old && !route)
		return;
	__atomic_store_n(&event->route, route, __ATOMIC_RELEASE);
	__atomic_store_n(&event->enabled, value_for_enabled(route), __ATOMIC_RELEASE);
	if (!old != !route && event->changed)
		event->changed(event);
	if (old)
		garbage_add(&old->garbage);
}

void route_update(struct furrow_event *event)
{
	replace(event, build(event, false));
}

void route_update_for_dump(struct furrow_event *event)
{
	replace(event, build(event, true));
}

void route_update_for_one(struct furrow_event *event, struct sink *sink)
{
	struct route *route = sink ? heap_alloc(sizeof(*route) + sizeof(route->targets[0])) : NULL;

	if (route && sink->channel.flags & CHANNEL_URGENT &&
	    !selector_make(sink, event, &route->targets[0].selector))
		heap_free(TAKE(route, NULL));
	if (route) {
		aim(&route->targets[route->target_count++], event, sink);
		complete(route, event);
	}
	replace(event, route);
}

void route_after_fork(struct route *route)
{
	if (!route)
		return;
	/* The sink of a closed target may be gone. */
	for (struct target *target = route->targets; target < route->targets + route->target_count;
	     target++)
		if (LOAD(target->gate_state) != &closed)
			target->tag = target->class_id | sink_mark(target->sink);
	memcpy((char *)&route->shortcut.size_and_tag + offsetof(struct shm_record, tag),
	       &route->targets[0].tag, sizeof(route->targets[0].tag));
}

void route_close_ended(struct route *route)
{
	for (uint32_t i = 0; i < route->target_count; i++) {
		struct target *target = &route->targets[i];

		if (LOAD(target->gate_state) != &closed && !target->sink->published) {
			STORE(target->gate_state, &closed);
			STORE(route->shortcut.gate_state, &closed);
			STORE(route->shortcut.pieces_gate_state, &closed);
			STORE(route->shortcut.later_gate_state, &closed);
		}
	}
}
