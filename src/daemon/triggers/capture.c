#include "daemon/triggers/capture.h"

#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "daemon/reply.h"
#include "shm/context.h"

#define CONTEXT_PREFIX "$ctx."

enum {
	MAX_TEXT = 4096,
	MAX_ELEMENTS = 256,
};

static bool is_name_character(char c, bool context)
{
	return isalnum((unsigned char)c) || c == '_' || (context && (c == ':' || c == '-'));
}

bool capture_parse(struct capture *capture, const char *text, bool kernel, struct error *error)
{
	const bool context = !strncmp(text, CONTEXT_PREFIX, strlen(CONTEXT_PREFIX));
	const char *name = text + (context ? strlen(CONTEXT_PREFIX) : 0), *at = name;

	if (!strncmp(text, "$app.", strlen("$app.")))
		return fail(error, "unsupported",
			    "cannot capture %.100s: furrow has no application contexts", text);
	while (is_name_character(*at, context))
		at++;

	const size_t length = (size_t)(at - name);
	const size_t digits = *at == '[' ? strspn(at + 1, "0123456789") : 0;
	if (!length || length > MAX_CAPTURE_NAME || isdigit((unsigned char)*name) ||
	    (*at && (!digits || digits > 9 || strcmp(at + 1 + digits, "]") != 0)))
		return fail(error, "usage",
			    "cannot capture '%.300s'; give FIELD, FIELD[INDEX] or $ctx.CONTEXT",
			    text);
	*capture = (struct capture){ .text = text, .context = context, .indexed = digits };
	memcpy(capture->name, name, length);
	if (digits)
		capture->index = strtoull(at + 1, NULL, 10);
	/* The kernel's contexts have no other names, and its channel checks them. */
	if (!context || kernel)
		return true;

	const struct context_type *type = context_find(capture->name);
	if (type)
		snprintf(capture->name, sizeof(capture->name), "%s", type->field.name);
	return context_check(capture->name, error);
}

static uint64_t read_bits(const struct furrow_field *field, const char *at)
{
	const bool big = field->flags & FURROW_FLAG_BIG_ENDIAN || BYTE_ORDER == BIG_ENDIAN;
	uint64_t bits = 0;

	for (unsigned i = 0; i < field->size; i++)
		bits = bits << 8 | (unsigned char)at[big ? i : field->size - 1 - i];
	return bits;
}

static json_t *real_of(uint64_t bits, size_t size)
{
	const union {
		uint32_t bits;
		float value;
	} narrow = { (uint32_t)bits };
	const union {
		uint64_t bits;
		double value;
	} wide = { bits };
	const double value = size == sizeof(float) ? narrow.value : wide.value;

	if (isfinite(value))
		return json_real(value);
	return json_string(isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
}

static json_t *number_of(const struct furrow_field *field, uint64_t bits)
{
	const unsigned unused = (64 - 8U * field->size) % 64;

	if (field->type == FURROW_TYPE_FLOAT)
		return real_of(bits, field->size);
	if (field->type == FURROW_TYPE_SIGNED)
		return json_integer((int64_t)(bits << unused) >> unused);
	return bits <= INT64_MAX ? json_integer((json_int_t)bits) : json_sprintf("%" PRIu64, bits);
}

/* What the program did not give counts as zeros, as it does in a trace. */
static json_t *element_of(const struct furrow_field *field, struct furrow_piece piece,
			  uint64_t index)
{
	const char *data = piece.data;

	return number_of(field, index < piece.size / field->size
					? read_bits(field, data + index * field->size)
					: 0);
}

static json_t *text_of(const char *data, size_t size, bool *cut)
{
	size_t length = size ? strnlen(data, size) : 0;
	char text[MAX_TEXT + 1];

	if (length > MAX_TEXT) {
		*cut = true;
		/* Not in the middle of a character. */
		for (length = MAX_TEXT; length > MAX_TEXT - 3 && (data[length] & 0xc0) == 0x80;)
			length--;
	}
	snprintf(text, sizeof(text), "%.*s", (int)length, length ? data : "");
	return json_text(text);
}

static json_t *read_field(const struct capture *capture, const struct seen_event *event,
			  uint32_t index, bool *cut)
{
	const struct furrow_field *field = &event->class->fields[index];
	const uint32_t *place = &event->class->places[index];

	if (field->shape == FURROW_SHAPE_SCALAR)
		return capture->indexed ? json_null()
					: number_of(field, read_bits(field, event->fixed + *place));

	const uint64_t count = field->shape == FURROW_SHAPE_SEQUENCE
				       ? read_bits(field - 1, event->fixed + place[-1])
				       : field->count;
	const struct furrow_piece piece =
		*place & PLACE_PIECE
			? event->pieces[*place & ~PLACE_PIECE]
			: (struct furrow_piece){ event->fixed + *place, count * field->size };

	if (field->shape == FURROW_SHAPE_STRING)
		return capture->indexed ? json_null() : text_of(piece.data, piece.size, cut);
	if (capture->indexed)
		return capture->index < count ? element_of(field, piece, capture->index)
					      : json_null();
	if (field->flags & FURROW_FLAG_TEXT)
		return text_of(piece.data, SMALLER(piece.size, count), cut);

	AUTO_JSON json_t *elements = json_array();
	*cut |= count > MAX_ELEMENTS;
	for (uint64_t i = 0; i < count && i < MAX_ELEMENTS; i++)
		if (json_array_append_new(elements, element_of(field, piece, i)))
			return NULL;
	return json_incref(elements);
}

json_t *capture_read(const struct capture *capture, const struct seen_event *event, bool *cut)
{
	const struct class_description *class = event->class;
	const uint32_t end = capture->context ? class->context_count : class->field_count;

	for (uint32_t i = capture->context ? 0 : class->context_count; i < end; i++)
		if (!strcmp(class->fields[i].name, capture->name))
			return read_field(capture, event, i, cut);
	return json_null();
}
