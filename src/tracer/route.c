#include "tracer/route.h"

#include <string.h>

#include "shm/catalogue.h"
#include "tracer/heap.h"
#include "tracer/thread.h"

static const shared_u32 closed = GATE_CLOSED, always_open = GATE_MONOTONIC;

static uint32_t class_id(const struct furrow_event *event, struct sink *sink)
{
	const struct class_contexts contexts = sink_contexts(sink);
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

static void aim(struct target *target, const struct furrow_event *event, struct sink *sink)
{
	sink_map(sink);
	target->sink = sink;
	STORE(target->gate_state, sink->gate ? &sink->gate->state : &always_open);
	if (!sink->file)
		return;
	target->first_ring = ring_at(sink->file, &sink->channel.geometry, 0);
	target->ring_count = sink->channel.geometry.ring_count;
	target->class_id = class_id(event, sink);
	target->context_size = sink_contexts(sink).size;
	target->largest_record = (uint32_t)ring_largest_record(target->first_ring.block_size);
}

static void add_shortcut(struct route *route)
{
	const struct target *only = &route->targets[0];
	const struct ring *ring = &only->first_ring;
	const uint32_t size =
		(uint32_t)sizeof(struct shm_record) + only->context_size + route->scalar_size;
	const struct shm_record header = { size, only->class_id, 0 };
	const bool applies = route->target_count == 1 && only->class_id && !route->piece_count &&
			     route->scalar_size <= SHORTCUT_SCALARS && thread_has_rseq();

	route->shortcut = (struct shortcut){
		.gate_state = applies ? LOAD(only->gate_state) : &closed,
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

static struct route *build(const struct furrow_event *event)
{
	uint32_t count = 0;

	LIST_FOR_EACH(sink, sinks)
		count += sink_wants(sink, event);
	if (!count)
		return NULL;

	struct route *route = heap_alloc(sizeof(*route) + count * sizeof(route->targets[0]));
	LIST_FOR_EACH(sink, sinks) {
		if (!sink_wants(sink, event))
			continue;
		if (route)
			aim(&route->targets[route->target_count++], event, sink);
		else
			presence_report(sink->presence, "had no memory to enable the event %s",
					event->name);
	}
	if (route) {
		route->garbage.memory = route;
		class_measure(event, &route->scalar_size, &route->piece_count);
		add_shortcut(route);
	}
	return route;
}

void route_update(struct furrow_event *event)
{
	struct route *old = event->route, *route = build(event);

	if (!old && !route)
		return;
	__atomic_store_n(&event->route, route, __ATOMIC_RELEASE);
	if (!old != !route) {
		__atomic_store_n(&event->enabled, route != NULL, __ATOMIC_RELEASE);
		if (event->changed)
			event->changed(event);
	}
	if (old)
		garbage_add(&old->garbage);
}

void route_close_ended(struct route *route)
{
	for (uint32_t i = 0; i < route->target_count; i++) {
		struct target *target = &route->targets[i];

		if (LOAD(target->gate_state) != &closed && !target->sink->published) {
			STORE(target->gate_state, &closed);
			STORE(route->shortcut.gate_state, &closed);
		}
	}
}
