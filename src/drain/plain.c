#include "drain/plain.h"

enum {
	/* The processor's own prefetching stops at each page. */
	READ_AHEAD = 2048
};

typedef signed char chunk __attribute__((vector_size(PLAIN_SLACK)));

_Static_assert((int)PLAIN_SLACK <= (int)CTF_EVENT_SLACK, "chunks are written whole");

/* Volatile, or the compiler could check one reading of a value and use another. */
#define READ_ONCE(type, at) \
	(((const volatile struct __attribute__((packed, may_alias)) { type value; } *)(at))->value)

static inline char *copy_scalars(char *to, const char *from, size_t size)
{
	size_t done = 0;

	do {
		const chunk bytes = READ_ONCE(chunk, from + done);

		memcpy(to + done, &bytes, sizeof(bytes));
		done += sizeof(bytes);
	} while (done < size);
	return to + size;
}

/* False if there is a terminator in it, as when the program shortened it during the event. */
static inline bool copy_string(char *to, const char *from, size_t size)
{
	const chunk place = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	chunk zeros = { 0 };
	uint64_t halves[2];

	for (size_t done = 0;; done += sizeof(chunk)) {
		const chunk bytes = READ_ONCE(chunk, from + done);

		memcpy(to + done, &bytes, sizeof(bytes));
		if (size - done <= sizeof(bytes)) {
			zeros |= (bytes == 0) & (place < (signed char)(size - done));
			break;
		}
		zeros |= bytes == 0;
	}
	to[size] = '\0';
	memcpy(halves, &zeros, sizeof(halves));
	return !(halves[0] | halves[1]);
}

/* Returns the event's end, or null. An event is never longer than its record's body. */
static inline char *copy_fields(const struct codec *codec, char *to, const char *body, size_t size)
{
	const struct codec_step *step = codec->steps, *const last = step + codec->step_count;
	size_t at = codec->fixed_size;

	if (at > size)
		return NULL;
	for (; step < last; step++) {
		if (step->shape == FURROW_SHAPE_SCALAR) {
			to = copy_scalars(to, body + step->from, step->size);
			continue;
		}
		if (size - at < sizeof(uint32_t))
			return NULL;

		const uint32_t length = READ_ONCE(uint32_t, body + at);
		at += sizeof(length);
		if (length > size - at || !copy_string(to, body + at, length))
			return NULL;
		at += length;
		to += length + 1;
	}
	return at == size ? to : NULL;
}

static inline const struct event_class *plain_class(const struct plain_run *run, uint32_t tag)
{
	const struct event_class *class = source_known_class(run->source, tag & RECORD_CLASS_MASK);

	if (!class || !class->codec.plain || class->stream_class != run->class ||
	    class->id >= CTF_ID_MEDIUM || class->describes_process ||
	    (run->tagged_with_cpu &&
	     (tag >> RECORD_CPU_SHIFT & RECORD_CPU_MASK) != run->packer->cpu))
		return NULL;
	return class;
}

/* Everything is in locals, since a store to the packet could alias anything else. */
size_t plain_convert(const struct plain_run *run, const char *records, size_t size)
{
	const struct clock_map clock = *run->clock;
	struct ctf_packer *packer = run->packer;
	const char *at = records, *const end = records + size, *const limit = packer->limit;
	char *to = packer->at;
	uint64_t last_time = packer->time, events = 0, known_tag = UINT64_MAX;
	const struct event_class *class = NULL;
	size_t verbatim_size = 0;
	uint8_t id = 0;

	while ((size_t)(end - at) >= sizeof(struct shm_record)) {
		const size_t record_size = READ_ONCE(uint32_t, at);
		const uint32_t tag = READ_ONCE(uint32_t, at + offsetof(struct shm_record, tag));
		uint64_t time = READ_ONCE(uint64_t, at + offsetof(struct shm_record, time));
		const char *body = at + sizeof(struct shm_record);
		const size_t body_size = record_size - sizeof(struct shm_record);

		__builtin_prefetch((const void *)((uintptr_t)at + READ_AHEAD));
		if (UNLIKELY(tag != known_tag)) {
			if (!(class = plain_class(run, tag)))
				break;
			known_tag = tag;
			id = (uint8_t) class->id;
			verbatim_size = class->codec.verbatim ? class->codec.fixed_size : SIZE_MAX;
		}
		if (UNLIKELY(tag & RECORD_MONOTONIC)) {
			if (time > clock.latest_ns)
				break;
		} else if (LIKELY(clock_map_covers(&clock, time))) {
			time = clock_map_on_line(&clock, time);
		} else {
			break;
		}
		if (UNLIKELY((time - last_time) >> CTF_SHORT_TIME_BITS ||
			     body_size > (size_t)(end - body) ||
			     CTF_COMPACT_HEADER + body_size > (size_t)(limit - to)))
			break;

		char *next = to + CTF_COMPACT_HEADER;
		if (body_size == verbatim_size)
			next = copy_scalars(next, body, body_size);
		else if (!(next = copy_fields(&class->codec, next, body, body_size)))
			break;
		ctf_put_short_time(to, id, time);
		to = next;
		last_time = time;
		events++;
		at += round_up(record_size, RECORD_ALIGNMENT);
	}
	packer->at = to;
	packer->time = last_time;
	packer->staged_events += events;
	return (size_t)(at - records);
}
