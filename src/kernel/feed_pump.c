/* Moves events from the kernel's buffers to the rings, in the order of time. */
#include <string.h>

#include "base/os.h"
#include "kernel/feed_state.h"
#include "shm/ticks.h"

enum {
	/* The caller has other work. It takes a pump that wrote nothing to be stuck, though. */
	EVENTS_PER_PUMP = 1 << 16,
	/* In the fields that each of the kernel's records begins with. */
	COMMON_TID_OFFSET = 4,
	COMMON_SIZE = 8,
};

enum progress {
	ROUND_OVER,
	ROUND_GOES_ON,
	RINGS_FULL,
};

uint64_t feed_now(const struct kernel_feed *feed)
{
	return feed->ticks ? ticks_now() : os_monotonic_ns();
}

void feed_ring_doorbell(void *feed)
{
	struct shm_gate *gate = ((struct kernel_feed *)feed)->gate;

	atomic_fetch_add(&gate->doorbell, 1);
	os_futex_wake(&gate->doorbell);
}

static bool add_class(struct kernel_feed *feed, struct feed_route *route)
{
	const struct feed_contexts *own = &feed->plans->contexts;
	const struct class_contexts contexts = { own->fields, own->places, own->count, own->size };
	const size_t size = class_encode(route->event, &contexts, NULL, 0);
	AUTO_FREE char *description = malloc(size);

	if (!description)
		return false;
	class_encode(route->event, &contexts, description, size);
	route->class_id = catalogue_add(&feed->catalogue, description, (uint32_t)size);
	return route->class_id;
}

static inline bool accepts(const struct feed_route *route, const struct filter_input *input)
{
	if (route->unfiltered)
		return true;
	LIST_FOR_EACH(filter, route->filters)
		if (filter_accepts((const struct filter *)filter->linked, input))
			return true;
	return false;
}

/* False if the ring is full. */
static inline bool write_record(struct kernel_feed *feed, struct feed_ring *writer,
				struct feed_route *route, uint64_t time,
				const struct filter_input *input)
{
	const struct feed_contexts *contexts = &feed->plans->contexts;
	uint64_t size = sizeof(struct shm_record) + contexts->size + route->scalar_size;

	if (!accepts(route, input))
		return true;
	if (UNLIKELY(!route->class_id) && !add_class(feed, route)) {
		feed_ring_lose(writer, RING_LOSS_NO_MEMORY, 1);
		return true;
	}
	for (uint32_t i = 0; i < route->piece_count; i++)
		size += sizeof(uint32_t) + input->pieces[i].size;

	const enum feed_room room = feed_ring_reserve(writer, size);
	if (UNLIKELY(room != FEED_ROOM)) {
		const uint64_t lost = size << RECORD_CLASS_BITS | route->class_id;

		if (size > ring_largest_record(writer->ring.block_size) &&
		    lost > LOAD(feed->file->largest_lost))
			STORE(feed->file->largest_lost, lost);
		return room == FEED_LOST;
	}

	writer->time = LARGER(writer->time, time);

	const struct shm_record header = { (uint32_t)size,
					   route->class_id | (feed->ticks ? 0 : RECORD_MONOTONIC),
					   writer->time };
	char *to = mempcpy(feed_ring_place(writer), &header, sizeof(header));
	if (contexts->count)
		feed_contexts_write(contexts, &feed->context_values, to);
	to += contexts->size;
	if (route->scalar_size)
		to = mempcpy(to, input->scalars, route->scalar_size);
	for (uint32_t i = 0; i < route->piece_count; i++) {
		const uint32_t length = (uint32_t)input->pieces[i].size;

		to = mempcpy(to, &length, sizeof(length));
		if (length)
			to = mempcpy(to, input->pieces[i].data, length);
	}
	feed_ring_commit(writer, size, route->source);
	return true;
}

static int32_t read_tid(const void *data, int32_t offset)
{
	int32_t tid;

	memcpy(&tid, (const char *)data + offset, sizeof(tid));
	return tid;
}

/* False if it has to wait for room. */
static inline bool move_event(struct kernel_feed *feed, struct feed_cpu *cpu)
{
	const struct kernel_raw_event *event = cpu->event;
	const struct feed_plan *plan = feed->plans;
	bool tracked = true;
	uint16_t id;

	if (UNLIKELY(event->size < COMMON_SIZE))
		return true;
	if (plan->needs_table && !cpu->observed)
		kernel_tasks_observe(feed->tasks, event->data, event->size);
	memcpy(&id, event->data, sizeof(id));

	struct feed_route *route = id < plan->id_count ? plan->by_id[id] : NULL;
	if (!route)
		return true;
	if (plan->needs_task) {
		const int32_t tid = read_tid(event->data, COMMON_TID_OFFSET);
		const struct kernel_task *task = kernel_tasks_find(feed->tasks, tid);

		if (UNLIKELY(!task->wanted) && route->source->is_call && event->time > plan->listed)
			task = kernel_tasks_claim(feed->tasks, tid);
		feed->context_values.task = *task;
		tracked = !plan->limited || feed->context_values.task.wanted;
		if (!tracked && route->other_task < 0)
			return true;
	}
	if (UNLIKELY(!kernel_translate(route->source->translator, event->data, event->size,
				       &feed->values))) {
		feed_ring_lose(cpu->writer, RING_LOSS_NO_MEMORY, 1);
		return true;
	}
	if (!tracked &&
	    !kernel_tasks_find(feed->tasks, read_tid(feed->values.scalars, route->other_task))
		     ->wanted)
		return true;
	feed->context_values.cpu = (int32_t)cpu->number;
	return write_record(feed, cpu->writer, route, event->time,
			    &(struct filter_input){ feed->values.scalars, feed->values.pieces,
						    &feed->context_values });
}

/* Goes on to the plan under which events of this time were made. */
static void advance_plans(struct kernel_feed *feed, uint64_t time)
{
	while (feed->plans->next && feed->plans->next->since <= time) {
		struct feed_plan *old = TAKE(feed->plans, feed->plans->next);
		const struct feed_plan *plan = feed->plans;
		const bool needs_more = !old->needs_table || !feed_plan_same_trackers(old, plan) ||
					memcmp(old->contexts.needed, plan->contexts.needed,
					       sizeof(plan->contexts.needed)) != 0;
		struct error error;

		/* Without memory the earlier trackers hold, beside the kernel's own list. */
		kernel_tasks_track(feed->tasks, &plan->wish, &error);
		/* The kernel may have told the table nothing of the tasks that matter now. */
		if (feed->recording && plan->needs_table && needs_more)
			kernel_tasks_scan(feed->tasks);
		feed_plan_free(old);
	}
}

static void sift_down(struct kernel_feed *feed, unsigned at)
{
	struct feed_cpu **heap = feed->heap;

	for (unsigned child; (child = 2 * at + 1) < feed->heap_size; at = child) {
		child += child + 1 < feed->heap_size &&
			 heap[child + 1]->event->time < heap[child]->event->time;
		if (heap[at]->event->time <= heap[child]->event->time)
			break;
		heap[at] = TAKE(heap[child], heap[at]);
	}
}

/* Whether the CPU has another event for this round. */
static inline bool look_ahead(struct kernel_feed *feed, struct feed_cpu *cpu)
{
	cpu->event = kernel_instance_peek(feed->instance, cpu->number);
	if (!cpu->event)
		return false;

	const bool later = cpu->event->time > feed->round_end && feed->recording;
	feed->ran_ahead |= later;
	return !later;
}

static void begin_round(struct kernel_feed *feed)
{
	feed->in_round = true;
	feed->ran_ahead = false;
	feed->round_end = feed_now(feed);
	feed->heap_size = 0;
	for (unsigned i = 0; i < feed->cpu_count; i++)
		if (look_ahead(feed, &feed->cpus[i]))
			feed->heap[feed->heap_size++] = &feed->cpus[i];
	for (unsigned i = feed->heap_size / 2; i-- > 0;)
		sift_down(feed, i);
}

static enum progress move_events(struct kernel_feed *feed)
{
	/* A ring that overwrites never says that it is full, yet it may have a reader. */
	const struct ring *ring = &feed->writers[0].ring;
	const uint64_t share = ring->overwrite ? ring->size / 4 : UINT64_MAX;
	uint64_t written = 0;

	for (unsigned count = 0; feed->heap_size; count++) {
		struct feed_cpu *cpu = feed->heap[0];
		const uint64_t head = cpu->writer->head;

		if (written >= share)
			return RINGS_FULL;
		if (count >= EVENTS_PER_PUMP && written)
			return ROUND_GOES_ON;
		if (UNLIKELY(feed->plans->next))
			advance_plans(feed, cpu->event->time);
		cpu->observed = !move_event(feed, cpu);
		if (cpu->observed)
			return RINGS_FULL;
		written += cpu->writer->head - head;
		feed_ring_handled(cpu->writer);
		kernel_instance_skip(feed->instance, cpu->number);
		if (!look_ahead(feed, cpu))
			feed->heap[0] = feed->heap[--feed->heap_size];
		sift_down(feed, 0);
	}
	return ROUND_OVER;
}

static void count_losses(struct kernel_feed *feed)
{
	for (unsigned i = 0; i < feed->cpu_count; i++) {
		struct feed_cpu *cpu = &feed->cpus[i];
		struct kernel_counts counts;

		if (!kernel_instance_counts(feed->instance, i, &counts) || counts.lost <= cpu->lost)
			continue;
		feed_ring_lose(cpu->writer, RING_LOSS_FULL, counts.lost - cpu->lost);
		cpu->lost = counts.lost;
		/* Not at once: reading /proc in each round would make the loss worse. */
		if (!feed->scan_due)
			feed->scan_due = os_monotonic_ns() + NS_PER_S;
	}
	if (feed->scan_due && os_monotonic_ns() >= feed->scan_due) {
		feed->scan_due = 0;
		if (feed->plans->needs_table)
			kernel_tasks_scan(feed->tasks);
	}
}

struct dump_step {
	struct kernel_feed *feed;
	bool full;
};

/* Every event that is still to come is later than the round's end, so no time goes back. */
static bool write_dump_event(void *context, enum kernel_dump_kind kind, const void *scalars,
			     const struct furrow_piece *pieces)
{
	struct dump_step *step = context;
	struct kernel_feed *feed = step->feed;

	step->full =
		!write_record(feed, &feed->writers[0], &feed->plans->dump[kind], feed->round_end,
			      &(struct filter_input){ scalars, pieces, &feed->context_values });
	return !step->full;
}

static void open_dump(struct kernel_feed *feed)
{
	unsigned kinds = 0;

	for (int kind = 0; kind < KERNEL_DUMP_KINDS; kind++)
		kinds |= (unsigned)feed_route_wanted(&feed->plans->dump[kind]) << kind;
	if (kinds && !(feed->dump = kernel_dump_open(feed->tasks, kinds)))
		feed_ring_lose(&feed->writers[0], RING_LOSS_NO_MEMORY, 1);
}

/* A step for each round, so that the kernel's buffers do not wait for all of /proc. */
static enum progress dump_some(struct kernel_feed *feed)
{
	struct dump_step step = { feed, false };

	if (!feed->dump && TAKE(feed->dump_wanted, false))
		open_dump(feed);
	if (!feed->dump)
		return ROUND_OVER;
	if (feed->plans->needs_task)
		feed->context_values.task = *kernel_tasks_find(feed->tasks, gettid());
	feed->context_values.cpu = 0;
	if (kernel_dump_step(feed->dump, write_dump_event, &step))
		kernel_dump_close(TAKE(feed->dump, NULL));
	if (step.full)
		return RINGS_FULL;
	return feed->dump || feed->dump_wanted ? ROUND_GOES_ON : ROUND_OVER;
}

static enum progress pump(struct kernel_feed *feed)
{
	if (!feed->plans)
		return ROUND_OVER;
	if (!feed->in_round)
		begin_round(feed);

	const struct feed_cpu *waiting =
		feed->heap_size && feed->heap[0]->observed ? feed->heap[0] : NULL;
	const uint64_t head = waiting ? waiting->writer->head : 0;
	const enum progress progress = move_events(feed);
	/* If nothing drains the rings the round never ends, and its loss must show all the same. */
	if (progress == RINGS_FULL && waiting && waiting->writer->head == head)
		count_losses(feed);
	if (progress != ROUND_OVER)
		return progress;
	feed->in_round = false;
	advance_plans(feed, feed->round_end);
	count_losses(feed);
	kernel_tasks_age(feed->tasks);
	kernel_instance_rearm(feed->instance);
	/* The kernel will not call for events that it no longer has. */
	if (feed->urgent && feed->ran_ahead)
		feed_ring_doorbell(feed);
	return dump_some(feed);
}

bool kernel_feed_pump(struct kernel_feed *feed)
{
	return pump(feed) != ROUND_OVER;
}

void feed_catch_up(struct kernel_feed *feed)
{
	enum progress progress;

	/* A round that is under way would end too early. */
	feed->in_round = false;
	while ((progress = pump(feed)) == ROUND_GOES_ON)
		continue;
	if (progress == RINGS_FULL || feed->urgent)
		feed_ring_doorbell(feed);
}
