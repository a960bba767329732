/*
 * Reads packets and events by their schema. It trusts nothing that it reads, and allocates only
 * when the schema has grown. A cursor is for one thread; many may share a schema.
 *
 * In a packet: ctf_read_head(), then for each event ctf_read_header() and either ctf_read_body()
 * or ctf_skip_body(). Without packets: ctf_read_event(). Look fields up once for each class, with
 * ctf_find_member(class->scopes[TSDL_PAYLOAD], name), and get their values from the cursor.
 */
#pragma once

#include <string.h>

#include "ctf/layout.h"

enum {
	/* The bytes of a packet's header and context. */
	CTF_MAX_HEAD = 4096,
	/* An event of zeros is possible, but not with this many more behind it. */
	CTF_HOLE_MARGIN = 8,
};

/*
 * `number` is an integer with its sign extended, the bits of a floating-point number, the length
 * of a string, an array or a sequence, or how far behind a variant its chosen option is.
 */
struct ctf_value {
	uint64_t number, position;
};

/* A field with a role. Its type is null if there was none. */
struct ctf_mark {
	const struct tsdl_type *type;
	uint64_t position, value;
};

/* Zeroed memory with a `schema` is ready. Positions are in bits from `data`. */
struct ctf_cursor {
	const struct tsdl *schema;
	const uint8_t *data;
	uint64_t position,
		limit; /* The caller may lower the limit, though not below the position. */
	uint64_t time; /* In cycles of the stream's clock. */
	uint64_t id;
	const struct tsdl_class *stream, *event;
	struct ctf_mark head[TSDL_ROLES];
	struct ctf_value *values;
	uint32_t capacity;
};

/* An event outside a packet. Its bytes are the contexts and the fields. */
struct ctf_loose_event {
	uint64_t stream, id, time;
	uint32_t cpu;
	const void *data;
	size_t size;
};

/* Makes room for every class so far. After that, a failure to read is the fault of the data. */
bool ctf_cursor_reserve(struct ctf_cursor *cursor);

#define AUTO_CURSOR __attribute__((cleanup(ctf_cursor_free)))
void ctf_cursor_free(struct ctf_cursor *cursor);

/* All of these are false if what they read is undeclared, malformed or beyond `limit`. */

/* Reads the header and context of a packet, of which `size` bytes exist. */
bool ctf_read_head(struct ctf_cursor *cursor, const uint8_t *packet, size_t size);

/* Also checks the magic number, the UUID and the sizes, and gives values to unstated sizes. */
bool ctf_read_sound_head(struct ctf_cursor *cursor, const uint8_t *data, size_t left);

/* Sets `time` and `event`. An event may take no bits, so a loop must see `position` move. */
bool ctf_read_header(struct ctf_cursor *cursor);
bool ctf_read_body(struct ctf_cursor *cursor);

/* Both of those, for an event that takes at least a bit. */
bool ctf_read_next(struct ctf_cursor *cursor);

/* The event need not take all the bytes: `position` tells. They must last while values are used. */
bool ctf_read_event(struct ctf_cursor *cursor, const struct ctf_loose_event *event);

/*
 * Gives the values of an element to the fields behind `array`, in an event that was read.
 * `position` begins as that of the array's value, and moves on to the next element.
 */
bool ctf_read_element(struct ctf_cursor *cursor, const struct ctf_field *array, uint64_t *position);

static inline bool ctf_skip_body(struct ctf_cursor *cursor)
{
	const struct tsdl_layout *body = &cursor->event->body;

	if (!body->is_fixed || cursor->position & (body->align - 1) ||
	    body->bits > cursor->limit - cursor->position)
		return ctf_read_body(cursor);
	cursor->position += body->bits;
	return true;
}

static inline uint64_t ctf_number(const struct ctf_cursor *cursor, const struct ctf_field *field)
{
	return cursor->values[field->slot].number;
}

/* Of a floating-point field of 32 or 64 bits. */
static inline double ctf_real(const struct ctf_cursor *cursor, const struct ctf_field *field)
{
	const union {
		uint64_t bits;
		double real;
	} wide = { ctf_number(cursor, field) };
	const union {
		uint32_t bits;
		float real;
	} narrow = { (uint32_t)wide.bits };

	return field->bits == 32 ? narrow.real : wide.real;
}

/* Of a field that `is_text`. There may be no terminator. */
static inline const char *ctf_text(const struct ctf_cursor *cursor, const struct ctf_field *field,
				   size_t *length)
{
	const struct ctf_value *value = &cursor->values[field->slot];
	const char *text = (const char *)cursor->data + value->position / 8;

	*length = field->step == CTF_STEP_STRING ? value->number : strnlen(text, value->number);
	return text;
}

static inline bool ctf_is_zero(const uint8_t *data, size_t size)
{
	return !size || (!data[0] && !memcmp(data, data + 1, size - 1));
}

/* That of the cursor's stream, or null. */
const struct tsdl_clock *ctf_clock(const struct ctf_cursor *cursor);

/* The cursor's time in nanoseconds since 1970. */
int64_t ctf_wall_time(const struct ctf_cursor *cursor);

/* Writes a mark's value into a copy of its packet. */
void ctf_store(const struct tsdl *schema, const struct ctf_mark *mark, uint8_t *packet);
