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

/* A local, since a store to the packet could alias anything else. */
struct cursor {
	const char *at, *end;
	char *to, *limit;
	uint64_t time;
	uint64_t events;
};

static inline void read_ahead(const char *at)
{
	__builtin_prefetch((const void *)((uintptr_t)at + READ_AHEAD));
}

/* Takes more records like one that was verbatim and in ticks. The rest of its checks hold for them.
 */
static inline void repeat(struct cursor *cursor, const struct clock_map *clock,
			  struct shm_record like, uint8_t id)
{
	const size_t stride = round_up(like.size, RECORD_ALIGNMENT),
		     size = like.size - sizeof(like);
	uint64_t size_and_tag;

	memcpy(&size_and_tag, &like, sizeof(size_and_tag));
	if ((size_t)(cursor->end - cursor->at) < stride ||
	    READ_ONCE(uint64_t, cursor->at) != size_and_tag)
		return;

	/* One of each has gone before, so these lie within their buffers. */
	const char *const last_record = cursor->end - stride;
	const char *const last_event = cursor->limit - CTF_COMPACT_HEADER - size;
	while (cursor->at <= last_record && cursor->to <= last_event &&
	       READ_ONCE(uint64_t, cursor->at) == size_and_tag) {
		const uint64_t ticks =
			READ_ONCE(uint64_t, cursor->at + offsetof(struct shm_record, time));

		if (UNLIKELY(!clock_map_covers(clock, ticks)))
			return;

		const uint64_t time = clock_map_on_line(clock, ticks);
		if (UNLIKELY((time - cursor->time) >> CTF_SHORT_TIME_BITS))
			return;
		read_ahead(cursor->at);
		ctf_put_short_time(cursor->to, id, time);
		cursor->to = copy_scalars(cursor->to + CTF_COMPACT_HEADER,
					  cursor->at + sizeof(like), size);
		cursor->at += stride;
		cursor->time = time;
		cursor->events++;
	}
}

size_t plain_convert(const struct plain_run *run, const char *records, size_t size)
{
	const struct clock_map clock = *run->clock;
	struct ctf_packer *packer = run->packer;
	struct cursor cursor = {
		records, records + size, packer->at, packer->limit, packer->time, 0
	};
	const struct event_class *class = NULL;
	uint32_t class_tag = 0;

	while ((size_t)(cursor.end - cursor.at) >= sizeof(struct shm_record)) {
		const struct shm_record record = {
			READ_ONCE(uint32_t, cursor.at),
			READ_ONCE(uint32_t, cursor.at + offsetof(struct shm_record, tag)),
			READ_ONCE(uint64_t, cursor.at + offsetof(struct shm_record, time)),
		};
		const char *body = cursor.at + sizeof(record);
		const size_t body_size = record.size - sizeof(record);
		const bool in_ticks = !(record.tag & RECORD_MONOTONIC);

		read_ahead(cursor.at);
		if (!class || record.tag != class_tag) {
			class = plain_class(run, record.tag);
			class_tag = record.tag;
		}
		if (UNLIKELY(!class || (in_ticks ? !clock_map_covers(&clock, record.time)
						 : record.time > clock.latest_ns)))
			break;

		const uint64_t time =
			in_ticks ? clock_map_on_line(&clock, record.time) : record.time;
		if (UNLIKELY((time - cursor.time) >> CTF_SHORT_TIME_BITS ||
			     body_size > (size_t)(cursor.end - body) ||
			     CTF_COMPACT_HEADER + body_size > (size_t)(cursor.limit - cursor.to)))
			break;

		const bool verbatim = class->codec.verbatim && body_size == class->codec.fixed_size;
		char *fields = cursor.to + CTF_COMPACT_HEADER;
		char *next = verbatim ? copy_scalars(fields, body, body_size)
				      : copy_fields(&class->codec, fields, body, body_size);
		if (UNLIKELY(!next))
			break;
		ctf_put_short_time(cursor.to, (uint8_t) class->id, time);
		cursor.to = next;
		cursor.at += round_up(record.size, RECORD_ALIGNMENT);
		cursor.time = time;
		cursor.events++;
		if (verbatim && in_ticks)
			repeat(&cursor, &clock, record, (uint8_t) class->id);
	}
	packer->at = cursor.to;
	packer->time = cursor.time;
	packer->staged_events += cursor.events;
	return (size_t)(cursor.at - records);
}
