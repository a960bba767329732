#include "cli/tail/merge.h"

#include "base/util.h"

/* Past this, the earliest events are shown without waiting for those of other rings. */
#define MAX_HELD (192 * MIB)

struct merged_trace {
	struct merged_trace *next;
	uint32_t number;
	size_t users; /* Its waiting events, and the list while it is in it. */
	struct tsdl schema;
	struct ctf_cursor cursor;
	struct print_cache cache;
};

struct held_event {
	struct merged_trace *trace;
	struct tail_event header;
	size_t size;
	char data[];
};

struct waiting_event {
	uint64_t time;
	uint64_t arrival;
	struct held_event *event;
};

static void drop_trace(struct merged_trace *trace)
{
	if (--trace->users)
		return;
	print_cache_free(&trace->cache);
	ctf_cursor_free(&trace->cursor);
	tsdl_free(&trace->schema);
	free(trace);
}

/* Takes it out of the list. */
static struct merged_trace *take_trace(struct merge *merge, uint32_t number)
{
	struct merged_trace **link = &merge->traces;

	while (*link && (*link)->number != number)
		link = &(*link)->next;
	return *link ? TAKE(*link, (*link)->next) : NULL;
}

static void forget(struct merge *merge, uint32_t number)
{
	struct merged_trace *trace = take_trace(merge, number);

	if (trace)
		drop_trace(trace);
}

/* It is read anew, since `regenerate metadata` changes the clock as well. */
static bool take_metadata(struct merge *merge, uint32_t number, const char *text, size_t size,
			  struct error *error)
{
	struct merged_trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return fail_memory(error);
	forget(merge, number);
	trace->number = number;
	trace->users = 1;
	trace->cursor.schema = &trace->schema;
	trace->next = TAKE(merge->traces, trace);
	return tsdl_replace(&trace->schema, text, size, error) &&
	       (ctf_cursor_reserve(&trace->cursor) || fail_memory(error));
}

static bool is_earlier(const struct waiting_event *a, const struct waiting_event *b)
{
	return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static struct waiting_event *heap_of(const struct merge *merge)
{
	return (void *)merge->heap.data;
}

static size_t count_of(const struct merge *merge)
{
	return merge->heap.size / sizeof(struct waiting_event);
}

/* Room has been reserved. */
static void push(struct merge *merge, struct waiting_event new)
{
	struct waiting_event *heap = heap_of(merge);
	size_t hole = count_of(merge);

	for (; hole && is_earlier(&new, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = new;
	merge->heap.size += sizeof(new);
	merge->held_bytes += sizeof(new) + sizeof(*new.event) + new.event->size;
}

static struct held_event *pop(struct merge *merge)
{
	struct waiting_event *heap = heap_of(merge);
	struct held_event *earliest = heap->event;
	const size_t last = count_of(merge) - 1;
	size_t hole = 0;

	for (size_t child; (child = 2 * hole + 1) < last; hole = child) {
		child += child + 1 < last && is_earlier(&heap[child + 1], &heap[child]);
		if (!is_earlier(&heap[child], &heap[last]))
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = heap[last];
	merge->heap.size -= sizeof(*heap);
	merge->held_bytes -= sizeof(*heap) + sizeof(*earliest) + earliest->size;
	return earliest;
}

static void deliver_earliest(struct merge *merge)
{
	AUTO_FREE struct held_event *event = pop(merge);
	struct merged_trace *trace = event->trace;
	const struct ctf_loose_event loose = { .stream = event->header.stream_class,
					       .id = event->header.id,
					       .time = event->header.time,
					       .cpu = event->header.cpu,
					       .data = event->data,
					       .size = event->size };

	merge->line.size = 0;
	merge->line.failed = false;
	if (ctf_read_event(&trace->cursor, &loose) &&
	    print_event(&merge->printer, &trace->cache, &trace->cursor, &merge->line))
		merge->deliver(merge, &merge->line, ctf_wall_time(&trace->cursor));
	else
		merge->unprintable++;
	drop_trace(trace);
}

void merge_release(struct merge *merge, uint64_t time)
{
	while (count_of(merge) && (heap_of(merge)->time <= time || merge->held_bytes > MAX_HELD))
		deliver_earliest(merge);
}

static bool fail_malformed(struct error *error)
{
	return fail(error, "system", "the session daemon's stream of events is malformed");
}

static bool take_event(struct merge *merge, const char *payload, size_t size, struct error *error)
{
	struct tail_event header;

	memcpy(&header, payload, sizeof(header));
	size -= sizeof(header);

	/* Events come in runs from one trace, so it goes to the front. */
	struct merged_trace *trace = take_trace(merge, header.trace);
	if (!trace)
		return fail_malformed(error);
	trace->next = TAKE(merge->traces, trace);

	struct held_event *event = buffer_reserve(&merge->heap, sizeof(struct waiting_event))
					   ? malloc(sizeof(*event) + size)
					   : NULL;
	if (!event)
		return fail_memory(error);
	*event = (struct held_event){ trace, header, size };
	memcpy(event->data, payload + sizeof(header), size);
	trace->users++;
	push(merge, (struct waiting_event){ header.time, merge->arrivals++, event });
	merge_release(merge, 0);
	return true;
}

bool merge_take(struct merge *merge, struct tail_frame frame, const char *payload,
		struct error *error)
{
	uint32_t number;
	uint64_t time;

	switch (frame.kind) {
	case TAIL_EVENT:
		return frame.size < sizeof(struct tail_event)
			       ? fail_malformed(error)
			       : take_event(merge, payload, frame.size, error);
	case TAIL_MARK:
		if (frame.size < sizeof(time))
			return fail_malformed(error);
		memcpy(&time, payload, sizeof(time));
		merge_release(merge, time);
		return true;
	case TAIL_METADATA:
	case TAIL_FORGET:
		if (frame.size < sizeof(number))
			return fail_malformed(error);
		memcpy(&number, payload, sizeof(number));
		if (frame.kind == TAIL_METADATA)
			return take_metadata(merge, number, payload + sizeof(number),
					     frame.size - sizeof(number), error);
		forget(merge, number);
		return true;
	default:
		return true;
	}
}

void merge_free(struct merge *merge)
{
	for (size_t i = 0; i < count_of(merge); i++) {
		drop_trace(heap_of(merge)[i].event->trace);
		free(heap_of(merge)[i].event);
	}
	while (merge->traces)
		drop_trace(TAKE(merge->traces, merge->traces->next));
	buffer_free(&merge->heap);
	buffer_free(&merge->line);
}
