#include "tracer/recent.h"

#include <sys/mman.h>

#include "base/os.h"
#include "shm/catalogue.h"
#include "shm/class_wire.h"
#include "shm/ticks.h"
#include "tracer/sink.h"

enum {
	/* A larger record is left in its ring. */
	COPY_SIZE = 1024,
	FIRST_WINDOW = 16 << 10,
	/* Wider than all but rare padding, in which records of an earlier lap still lie. */
	FIRST_WINDOW_BEFORE_PADDING = 256 << 10,
	/* How many records, or places where one might start, are looked at. */
	STEPS_IN_ALL = 1 << 19,
	LEAST_STEPS_PER_RING = 1 << 12,
};

struct collection {
	struct crash_recent recent;
	char copies[][CRASH_RECENT_EVENTS][COPY_SIZE];
};

struct search {
	const struct sink *sink;
	const char *catalogue;
	struct sink_moment now;
	int32_t pid;
	struct crash_recent_event *events;
	char (*copies)[COPY_SIZE];
	int64_t steps_per_ring;

	struct ring ring;
	bool spare;
	int64_t steps;
	uint64_t least_age;  /* Keeps records that share a tick in the ring's order. */
	uint32_t last_class; /* Known to be worth showing. */
	/* The newest of the process's records in one window. */
	uint64_t found[CRASH_RECENT_EVENTS];
	size_t found_count;
};

static const char *place(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

static struct shm_record header_at(const char *record)
{
	struct shm_record header;

	memcpy(&header, record, sizeof(header));
	/* The compiler must check this copy, and not read shared memory again. */
	atomic_signal_fence(memory_order_seq_cst);
	return header;
}

static uint64_t on_clock_of(struct shm_record header, struct sink_moment moment)
{
	return header.tag & RECORD_MONOTONIC ? moment.ns : moment.ticks;
}

static const char *class_of(const struct search *search, struct shm_record header)
{
	return search->catalogue + (size_t)(header.tag & RECORD_CLASS_MASK) * CATALOGUE_UNIT;
}

static bool is_worth_showing(struct search *search, struct shm_record header)
{
	const uint32_t id = header.tag & RECORD_CLASS_MASK;
	const size_t skip = sizeof(struct shm_catalogue_entry) + sizeof(struct wire_class);
	char name[32] = "";

	if (id == search->last_class)
		return true;
	if ((size_t)id * CATALOGUE_UNIT + skip + sizeof(name) > CATALOGUE_SIZE)
		return false;
	memcpy(name, class_of(search, header) + skip, sizeof(name) - 1);
	if (class_describes_process(name))
		return false;
	search->last_class = id;
	return true;
}

static bool has_pid(const struct search *search)
{
	return search->sink->contexts && search->sink->contexts->identity_size;
}

/* Whether the record's tag, or the ring that it is in, settles who wrote it. */
static bool mark_tells(const struct search *search)
{
	const struct sink *sink = search->sink;
	const uint32_t joined = LOAD(sink->file->joined);

	return sink->token ||
	       (search->spare ? joined == 1 : joined - sink->ordinal <= RECORD_CPU_MASK);
}

static bool may_be_ours(struct search *search, struct shm_record header, const char *record)
{
	const struct sink *sink = search->sink;

	if ((!search->spare &&
	     (header.tag & RECORD_CPU_MASK << RECORD_CPU_SHIFT) != sink_mark(sink)) ||
	    header.time < on_clock_of(header, sink->joined_at) ||
	    header.time > on_clock_of(header, search->now))
		return false;
	if (has_pid(search) && !mark_tells(search) &&
	    (header.size < sizeof(header) + sizeof(search->pid) ||
	     memcmp(record + sizeof(header), &search->pid, sizeof(search->pid)) != 0))
		return false;
	return is_worth_showing(search, header);
}

/*
 * Whether records lead from `position` exactly to `end`, or to the padding before it. Sets `older`
 * if the first of them is from before the process joined.
 */
static bool follow(struct search *search, uint64_t position, uint64_t end, bool *older)
{
	const uint64_t start = position, block = search->ring.block_size;
	const uint64_t classes = LOAD(search->sink->file->catalogue_used) / CATALOGUE_UNIT;

	search->found_count = 0;
	for (; position < end; search->steps--) {
		const char *record = place(&search->ring, position);
		const bool guessed = position == start && start % block;

		if (end - position < sizeof(struct shm_record))
			return !guessed && end % block == 0;

		const struct shm_record header = header_at(record);
		const uint32_t id = header.tag & RECORD_CLASS_MASK;
		if (header.size == RECORD_PADDING)
			return !guessed && end % block == 0;
		if (header.size < sizeof(header) || header.size > end - position || !id ||
		    id > classes || !header.time ||
		    header.time / 2 > on_clock_of(header, search->now))
			return false;
		if (position == start)
			*older = header.time < on_clock_of(header, search->sink->joined_at);
		if (may_be_ours(search, header, record))
			search->found[search->found_count++ % CRASH_RECENT_EVENTS] = position;
		position += round_up(header.size, RECORD_ALIGNMENT);
	}
	return true;
}

/* The counter's rate follows from the two moments, between which every record of ours lies. */
static uint64_t age_of(const struct search *search, struct shm_record header)
{
	const struct sink_moment now = search->now, then = search->sink->joined_at;

	if (header.tag & RECORD_MONOTONIC)
		return now.ns - header.time;
	return (uint64_t)((double)(now.ticks - header.time) * (double)(now.ns - then.ns) /
			  (double)LARGER(now.ticks - then.ticks, 1));
}

/* Puts the record in the place of the channel's oldest. False if it is older still, or gone. */
static bool keep(struct search *search, uint64_t position)
{
	const struct ring *ring = &search->ring;
	const char *record = place(ring, position);
	const struct shm_record header = header_at(record);
	struct crash_recent_event *oldest = search->events;
	char copy[COPY_SIZE];

	if (header.size > ring->block_size - position % ring->block_size ||
	    !may_be_ours(search, header, record))
		return false;
	memcpy(copy, record, SMALLER(header.size, sizeof(copy)));
	atomic_thread_fence(memory_order_acquire);
	if (position < ring_oldest_intact(ring, LOAD(ring->shared->head)))
		return false;

	const uint64_t age = LARGER(age_of(search, header), search->least_age);
	search->least_age = age + 1;
	for (int i = 1; i < CRASH_RECENT_EVENTS && oldest->size; i++)
		if (!search->events[i].size || search->events[i].age_ns > oldest->age_ns)
			oldest = &search->events[i];
	if (oldest->size && oldest->age_ns <= age)
		return false;
	if (header.size <= sizeof(copy))
		record = memcpy(search->copies[oldest - search->events], copy, header.size);
	*oldest = (struct crash_recent_event){ .age_ns = age,
					       .record = (uintptr_t)record,
					       .time = header.time,
					       .class = (uintptr_t)class_of(search, header),
					       .size = header.size,
					       .unknown = !mark_tells(search) && !has_pid(search) };
	return true;
}

/*
 * Records are linked forwards only, and a block may be huge. So this guesses where one starts, in
 * ever wider windows before `end`. Says whether earlier blocks are worth a look.
 */
static bool search_block(struct search *search, uint64_t end, uint64_t first, size_t *wanted)
{
	const uint64_t start = round_down(end - 1, search->ring.block_size);
	uint64_t window =
		end % search->ring.block_size ? FIRST_WINDOW : FIRST_WINDOW_BEFORE_PADDING;
	bool older = false;

	for (;; window *= 4) {
		const uint64_t from = LARGER(end - SMALLER(window, end - start), first);
		uint64_t guess = from;

		while (!follow(search, guess, end, &older)) {
			search->found_count = 0;
			older = false;
			guess += RECORD_ALIGNMENT;
			if (--search->steps < -search->steps_per_ring)
				return false;
		}
		if (search->found_count >= *wanted || older || from <= LARGER(start, first) ||
		    search->steps < (int64_t)(window / 8))
			break;
	}
	for (size_t i = 1; i <= search->found_count && *wanted; i++, --*wanted)
		if (!keep(search, search->found[(search->found_count - i) % CRASH_RECENT_EVENTS]))
			return false;
	return *wanted && !older && window >= end - start && search->steps > 0;
}

static void search_ring(struct search *search, struct ring ring, bool spare)
{
	const uint64_t head = round_down(LOAD_ACQUIRE(ring.shared->head), RECORD_ALIGNMENT);
	const uint64_t cleared = round_down(ring.shared->progress.cleared, RECORD_ALIGNMENT);
	/* Nothing but padding lies between a ring's origin and its first lap. */
	const uint64_t first = LARGER(LARGER(ring_oldest_intact(&ring, head), cleared), ring.size);
	size_t wanted = CRASH_RECENT_EVENTS;

	search->ring = ring;
	search->spare = spare;
	search->least_age = 0;
	search->steps = search->steps_per_ring;
	if (head > UINT64_MAX / 2 || !LOAD(ring.shared->backed))
		return;
	for (uint64_t end = head; end > first && search_block(search, end, first, &wanted);)
		end = round_down(end - 1, ring.block_size);
}

static void search_sink(struct search *search)
{
	const struct sink *sink = search->sink;
	const struct ring_geometry *geometry = &sink->channel.geometry;

	search->catalogue = catalogue_of(sink->file, geometry).entries;
	search->last_class = 0;
	for (uint32_t i = 0; ring_file_mapped_data(geometry) && i < geometry->ring_count; i++)
		search_ring(search, ring_at(sink->file, geometry, i), false);
	for (uint32_t i = 0; i < MAX_SPARE_RINGS; i++) {
		const struct ring_geometry spare =
			ring_spare_geometry(geometry, sink->channel.cpus, i);
		struct shm_rings *file = LOAD_ACQUIRE(sink->spares[i]);

		if (file && ring_file_is_whole(file, &spare))
			search_ring(search, ring_at(file, &spare, 0), true);
	}
}

static bool has_rings(const struct sink *sink)
{
	return sink->file && !sink->disowned &&
	       ring_file_is_whole(sink->file, &sink->channel.geometry);
}

const struct crash_recent *recent_collect(void)
{
	static struct collection *collection;
	static size_t size;
	struct search search = { .now = sink_moment_now(), .pid = getpid() };
	size_t count = 0, rings = 0;

	LIST_FOR_EACH(sink, sinks)
		if (has_rings(sink) && count < CRASH_RECENT_CHANNELS) {
			count++;
			rings += sink->channel.cpus;
		}
	if (collection)
		munmap(TAKE(collection, NULL), size);
	if (!rings)
		return NULL;
	size = sizeof(*collection) + count * sizeof(collection->copies[0]);

	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return NULL;
	collection = memory;
	search.steps_per_ring = (int64_t)LARGER(STEPS_IN_ALL / rings, LEAST_STEPS_PER_RING);

	struct crash_recent *recent = &collection->recent;
	LIST_FOR_EACH(sink, sinks)
		if (recent->channel_count < count && has_rings(sink)) {
			search.sink = sink;
			search.events = recent->events[recent->channel_count];
			search.copies = collection->copies[recent->channel_count++];
			search_sink(&search);
		}
	return recent;
}
