#include "ctf/decoder.h"

#include <endian.h>

#include "base/util.h"
#include "ctf/packet.h"

/* What the functions that return a position give on failure. It is beyond every limit. */
#define FAILED UINT64_MAX

static uint64_t load_by_bytes(const uint8_t *data, const struct ctf_field *field, uint64_t position)
{
	const bool big = field->is_big_endian;
	uint64_t value = 0;

	for (unsigned done = 0; done < field->bits;) {
		const unsigned skipped = position % 8;
		const unsigned count = SMALLER(8 - skipped, field->bits - done);
		const uint64_t part =
			(data[position / 8] >> (big ? 8 - skipped - count : skipped)) &
			((1U << count) - 1);

		value = big ? value << count | part : value | part << done;
		done += count;
		position += count;
	}
	return value;
}

static inline uint64_t load(const struct ctf_cursor *cursor, const struct ctf_field *field,
			    uint64_t position)
{
	const unsigned skipped = position % 8, spare = (64 - field->bits) % 64;
	uint64_t word;

	/* The field's bits go to the top of the word, so that one shift extends the sign. */
	if (LIKELY(skipped <= spare && position + 64 <= cursor->limit)) {
		memcpy(&word, cursor->data + position / 8, sizeof(word));
		word = field->is_big_endian ? be64toh(word) << skipped
					    : le64toh(word) << (spare - skipped);
	} else {
		word = load_by_bytes(cursor->data, field, position) << spare;
	}
	return field->is_signed ? (uint64_t)((int64_t)word >> spare) : word >> spare;
}

void ctf_store(const struct tsdl *schema, const struct ctf_mark *mark, uint8_t *packet)
{
	const struct tsdl_type *type = mark->type;
	const bool big =
		type->order == TSDL_NATIVE ? schema->is_big_endian : type->order == TSDL_BIG;

	for (unsigned i = 0; i < type->bits; i++) {
		const uint64_t at = mark->position + i;
		const unsigned mask = big ? 0x80U >> at % 8 : 1U << at % 8;

		packet[at / 8] &= ~mask;
		if (mark->value >> (big ? type->bits - 1 - i : i) & 1)
			packet[at / 8] |= mask;
	}
}

static inline void note_role(struct ctf_cursor *cursor, const struct ctf_field *field,
			     const struct ctf_value *value)
{
	if (field->role == TSDL_ID)
		cursor->id = value->number;
	else if (field->role == TSDL_TIME)
		/* A short time holds the low bits of the clock, which may have wrapped once. */
		cursor->time +=
			(value->number - cursor->time) & (UINT64_MAX >> (64 - field->bits) % 64);
	else if (field->role)
		cursor->head[field->role] =
			(struct ctf_mark){ field->type, value->position, value->number };
}

static uint64_t run(struct ctf_cursor *cursor, const struct ctf_field *field,
		    const struct ctf_field *end, uint64_t position);

static uint64_t run_array(struct ctf_cursor *cursor, const struct ctf_field *array,
			  struct ctf_value *value)
{
	uint64_t position = value->position, bits;

	value->number =
		array->reference ? ctf_number(cursor, array->reference) : array->type->count;
	note_role(cursor, array, value);
	if (array->step == CTF_STEP_PACKED) {
		if (__builtin_mul_overflow(value->number, array[1].bits, &bits) ||
		    bits > cursor->limit - position)
			return FAILED;
		return position + bits;
	}
	for (uint64_t left = value->number; left && position != FAILED; left--) {
		const uint64_t before = position;

		position = run(cursor, array + 1, array + array->span, position);
		/* Then all the others are empty too, and there may be very many. */
		if (position == before)
			break;
	}
	return position;
}

static inline const struct ctf_field *chosen(const struct ctf_cursor *cursor,
					     const struct ctf_field *variant)
{
	const uint64_t tag = ctf_number(cursor, variant->reference);

	for (uint32_t i = 0; i < variant->choice_count; i++)
		if (ctf_in_range(tag, variant->choices[i].first, variant->choices[i].last))
			return variant->choices[i].option;
	return NULL;
}

#define LOAD(type, from) \
	({ \
		type loaded_; \
		memcpy(&loaded_, from, sizeof(loaded_)); \
		(uint64_t) loaded_; \
	})

/* Reads the fields up to `end`, and returns the position behind them. */
static uint64_t run(struct ctf_cursor *cursor, const struct ctf_field *field,
		    const struct ctf_field *end, uint64_t position)
{
	const uint8_t *const data = cursor->data;
	const uint64_t limit = cursor->limit;
	struct ctf_value *const values = cursor->values;

	while (field < end) {
		const uint64_t start = round_up(position, field->align);
		struct ctf_value *value = &values[field->slot];

		position = start + field->bits;
		if (UNLIKELY(position > limit))
			return FAILED;
		value->position = start;

		const uint8_t *at = data + start / 8;
		switch ((enum ctf_step)field->step) {
		case CTF_STEP_U8:
			value->number = *at;
			break;
		case CTF_STEP_U16:
			value->number = LOAD(uint16_t, at);
			break;
		case CTF_STEP_U32:
			value->number = LOAD(uint32_t, at);
			break;
		case CTF_STEP_U64:
			value->number = LOAD(uint64_t, at);
			break;
		case CTF_STEP_S32:
			value->number = LOAD(int32_t, at);
			break;
		case CTF_STEP_NUMBER:
			value->number = load(cursor, field, start);
			note_role(cursor, field, value);
			break;
		case CTF_STEP_WIDE:
		case CTF_STEP_STRUCT:
			break;
		case CTF_STEP_STRING: {
			const uint8_t *zero = memchr(at, 0, (limit - start) / 8);

			if (!zero)
				return FAILED;
			value->number = zero - at;
			position = start + (value->number + 1) * 8;
			break;
		}
		case CTF_STEP_PACKED:
		case CTF_STEP_ELEMENTS:
			position = run_array(cursor, field, value);
			if (position == FAILED)
				return FAILED;
			field += field->span;
			continue;
		case CTF_STEP_VARIANT: {
			const struct ctf_field *option = chosen(cursor, field);

			if (!option)
				return FAILED;
			value->number = option - field;
			/* An event's header ends with its variant, which then needs no call. */
			if (field + field->span == end) {
				field = option;
				end = option + option->span;
				continue;
			}
			position = run(cursor, option, option + option->span, position);
			if (position == FAILED)
				return FAILED;
			field += field->span;
			continue;
		}
		case CTF_STEP_BROKEN:
			return FAILED;
		}
		field++;
	}
	return position;
}

bool ctf_cursor_reserve(struct ctf_cursor *cursor)
{
	const uint32_t count = cursor->schema->slots + 1;

	if (LIKELY(count <= cursor->capacity))
		return true;

	struct ctf_value *values = reallocarray(cursor->values, count, sizeof(*values));
	if (!values)
		return false;
	memset(values + cursor->capacity, 0, (count - cursor->capacity) * sizeof(*values));
	cursor->values = values;
	cursor->capacity = count;
	return true;
}

void ctf_cursor_free(struct ctf_cursor *cursor)
{
	free(cursor->values);
	*cursor = (struct ctf_cursor){ .schema = cursor->schema };
}

static inline bool read_layout(struct ctf_cursor *cursor, const struct tsdl_layout *layout)
{
	const uint64_t position = run(cursor, layout->first, layout->end, cursor->position);

	if (position == FAILED)
		return false;
	cursor->position = position;
	return true;
}

static bool start(struct ctf_cursor *cursor, const void *data, size_t size)
{
	cursor->data = data ?: "";
	cursor->position = 0;
	cursor->limit = (uint64_t)size * 8;
	cursor->stream = cursor->event = NULL;
	return cursor->schema->has_trace && ctf_cursor_reserve(cursor);
}

static inline bool find_event(struct ctf_cursor *cursor)
{
	const struct tsdl_class *stream = cursor->stream;

	cursor->event = cursor->id < stream->id_count ? stream->by_id[cursor->id] : NULL;
	if (UNLIKELY(!cursor->event))
		cursor->event = tsdl_event(cursor->schema, stream->stream, cursor->id);
	return cursor->event &&
	       (LIKELY(cursor->event->slots <= cursor->capacity) || ctf_cursor_reserve(cursor));
}

bool ctf_read_head(struct ctf_cursor *cursor, const uint8_t *packet, size_t size)
{
	memset(cursor->head, 0, sizeof(cursor->head));
	if (!start(cursor, packet, SMALLER(size, (size_t)CTF_MAX_HEAD)) ||
	    !read_layout(cursor, &cursor->schema->packet_header))
		return false;
	cursor->stream = tsdl_stream(cursor->schema, cursor->head[TSDL_STREAM].value);
	if (!cursor->stream || !read_layout(cursor, &cursor->stream->packet_context))
		return false;
	cursor->time = cursor->head[TSDL_BEGIN].value;
	cursor->limit = (uint64_t)size * 8;
	return true;
}

bool ctf_read_sound_head(struct ctf_cursor *cursor, const uint8_t *data, size_t left)
{
	struct ctf_mark *head = cursor->head;

	if (!ctf_read_head(cursor, data, left))
		return false;
	if (!head[TSDL_PACKET_BITS].type)
		head[TSDL_PACKET_BITS].value = (uint64_t)left * 8;
	if (!head[TSDL_CONTENT_BITS].type)
		head[TSDL_CONTENT_BITS].value = head[TSDL_PACKET_BITS].value;
	if (head[TSDL_MAGIC].type && (uint32_t)head[TSDL_MAGIC].value != CTF_MAGIC)
		return false;
	if (head[TSDL_UUID].type && cursor->schema->has_uuid &&
	    memcmp(data + head[TSDL_UUID].position / 8, cursor->schema->uuid, TSDL_UUID_SIZE) != 0)
		return false;
	return head[TSDL_PACKET_BITS].value && head[TSDL_PACKET_BITS].value % 8 == 0 &&
	       head[TSDL_CONTENT_BITS].value >= cursor->position &&
	       head[TSDL_CONTENT_BITS].value <= head[TSDL_PACKET_BITS].value;
}

/* Of a header in the short form at `position`, which is `word`. */
static inline void take_short_header(struct ctf_cursor *cursor, uint64_t position, uint64_t word)
{
	const struct tsdl_short_header *form = &cursor->stream->short_header;

	cursor->id = word & form->id_mask;
	cursor->time += ((word >> form->time_shift) - cursor->time) & form->time_mask;
	cursor->position = position + form->bits;
}

bool ctf_read_header(struct ctf_cursor *cursor)
{
	const struct tsdl_short_header *form = &cursor->stream->short_header;
	const uint64_t position = round_up(cursor->position, 8);

	if (LIKELY(position + 64 <= cursor->limit)) {
		const uint64_t word = le64toh(LOAD(uint64_t, cursor->data + position / 8));

		if (LIKELY((word & form->id_mask) < form->id_count)) {
			take_short_header(cursor, position, word);
			return find_event(cursor);
		}
	}
	cursor->id = 0;
	return read_layout(cursor, &cursor->stream->event_header) && find_event(cursor);
}

/* This and read_any_next() are out of line, so that the usual way saves no registers. */
static __attribute__((noinline)) bool read_any_body(struct ctf_cursor *cursor)
{
	return read_layout(cursor, &cursor->event->body);
}

static inline bool read_body(struct ctf_cursor *cursor)
{
	const struct tsdl_layout *body = &cursor->event->body;
	const uint64_t position = cursor->position;

	/* A load takes a whole word, whatever the size of its field. */
	if (!body->loads || position & ((body->align - 1) | 7) ||
	    position + body->bits + 64 > cursor->limit)
		return read_any_body(cursor);

	const uint8_t *const data = cursor->data + position / 8;
	const struct ctf_load *const end = body->loads_end;
	struct ctf_value *const values = cursor->values;

	cursor->position = position + body->bits;
	for (const struct ctf_load *load = body->loads; load < end; load++) {
		const uint64_t word = le64toh(LOAD(uint64_t, data + load->byte));

		values[load->slot] =
			(struct ctf_value){ ((word & load->mask) ^ load->flip) - load->bias,
					    position + load->position };
	}
	return true;
}

bool ctf_read_body(struct ctf_cursor *cursor)
{
	return read_body(cursor);
}

static __attribute__((noinline)) bool read_any_next(struct ctf_cursor *cursor)
{
	const uint64_t before = cursor->position;

	return ctf_read_header(cursor) && ctf_read_body(cursor) && cursor->position > before;
}

bool ctf_read_next(struct ctf_cursor *cursor)
{
	const struct tsdl_class *stream = cursor->stream;
	const uint64_t position = cursor->position;

	if (UNLIKELY(position % 8 || position + 64 > cursor->limit))
		return read_any_next(cursor);

	const uint64_t word = le64toh(LOAD(uint64_t, cursor->data + position / 8));
	const uint64_t id = word & stream->short_header.id_mask;

	if (UNLIKELY(id >= stream->short_header.id_count || id >= stream->id_count ||
		     !stream->by_id[id] || stream->by_id[id]->slots > cursor->capacity))
		return read_any_next(cursor);
	cursor->event = stream->by_id[id];
	take_short_header(cursor, position, word);
	return read_body(cursor);
}

bool ctf_read_event(struct ctf_cursor *cursor, const struct ctf_loose_event *event)
{
	if (!start(cursor, event->data, event->size))
		return false;
	cursor->stream = tsdl_stream(cursor->schema, event->stream);
	if (!cursor->stream)
		return false;

	const struct tsdl_layout *context = &cursor->stream->packet_context;

	memset(cursor->values, 0, cursor->stream->slots * sizeof(*cursor->values));
	for (const struct ctf_field *field = context->first; field < context->end; field++)
		if (field->role == TSDL_CPU)
			cursor->values[field->slot].number = event->cpu;
	cursor->head[TSDL_CPU].value = event->cpu;
	cursor->id = event->id;
	cursor->time = event->time;
	return find_event(cursor) && ctf_read_body(cursor);
}

bool ctf_read_element(struct ctf_cursor *cursor, const struct ctf_field *array, uint64_t *position)
{
	const uint64_t next = run(cursor, array + 1, array + array->span, *position);

	if (next == FAILED)
		return false;
	*position = next;
	return true;
}

const struct tsdl_clock *ctf_clock(const struct ctf_cursor *cursor)
{
	const struct ctf_field *field = cursor->stream->time;
	const struct tsdl_name *name = field ? field->type->clock : NULL;

	return name ? name->clock : cursor->schema->first_clock;
}

int64_t ctf_wall_time(const struct ctf_cursor *cursor)
{
	const struct tsdl_clock *clock = ctf_clock(cursor);

	if (!clock)
		return (int64_t)cursor->time;
	return (int64_t)(clock->offset_ns + ctf_cycles_to_ns(clock->frequency, cursor->time));
}
