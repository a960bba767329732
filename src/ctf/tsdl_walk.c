#include "ctf/tsdl_walk.h"

#include <string.h>

#include "base/util.h"

static bool is_big_endian(const struct tsdl *schema, const struct tsdl_type *type)
{
	return type->order == TSDL_NATIVE ? schema->is_big_endian : type->order == TSDL_BIG;
}

static uint64_t load(const struct tsdl_walk *walk, const struct tsdl_type *type, uint64_t position)
{
	const bool big = is_big_endian(walk->schema, type);
	uint64_t value = 0;

	for (unsigned done = 0; done < type->bits;) {
		const unsigned skipped = position % 8;
		const unsigned count = SMALLER(8 - skipped, type->bits - done);
		const uint64_t part =
			(walk->packet[position / 8] >> (big ? 8 - skipped - count : skipped)) &
			((1U << count) - 1);

		value = big ? value << count | part : value | part << done;
		done += count;
		position += count;
	}
	if (type->is_signed && type->bits && type->bits < 64 && value >> (type->bits - 1))
		value |= UINT64_MAX << type->bits;
	return value;
}

void tsdl_store(const struct tsdl *schema, const struct tsdl_field *field, uint8_t *packet)
{
	const bool big = is_big_endian(schema, field->type);

	for (unsigned i = 0; i < field->type->bits; i++) {
		const uint64_t at = field->position + i;
		const unsigned mask = big ? 0x80U >> at % 8 : 1U << at % 8;

		packet[at / 8] &= ~mask;
		if (field->value >> (big ? field->type->bits - 1 - i : i) & 1)
			packet[at / 8] |= mask;
	}
}

static bool skip(struct tsdl_walk *walk, uint64_t count, uint32_t bits)
{
	uint64_t total;

	if (__builtin_mul_overflow(count, bits, &total) || total > walk->limit - walk->position)
		return false;
	walk->position += total;
	return true;
}

static const struct tsdl_field *referenced(const struct tsdl_walk *walk,
					   const struct tsdl_type *type)
{
	for (size_t i = walk->reference_count; i--;)
		if (walk->references[i].name == type->reference)
			return &walk->references[i];
	return NULL;
}

/* Readers drop one leading underscore from the name of a field. */
static const char *bare(const struct tsdl_name *name)
{
	return name->text + (name->text[0] == '_');
}

static const struct tsdl_member *chosen(const struct tsdl_walk *walk, const struct tsdl_type *type)
{
	const struct tsdl_field *tag = referenced(walk, type);

	for (const struct tsdl_label *label = tag ? tag->type->labels : NULL; label;
	     label = label->next) {
		/* This holds for signed ranges too. */
		if (tag->value - label->first > label->last - label->first)
			continue;
		for (const struct tsdl_member *member = type->members; member;
		     member = member->next)
			if (member->name == label->name ||
			    !strcmp(bare(member->name), bare(label->name)))
				return member;
	}
	return NULL;
}

static bool walk_type(struct tsdl_walk *walk, const struct tsdl_type *type);

static bool walk_member(struct tsdl_walk *walk, const struct tsdl_member *member)
{
	const size_t outer = walk->reference_count;
	struct tsdl_field field = { member->type, member->name,
				    round_up(walk->position, member->type->align), 0 };
	const enum tsdl_role role = walk->roles ? member->name->role : TSDL_NO_ROLE;
	const bool is_integer = member->type->kind == TSDL_INTEGER;

	if (!walk_type(walk, member->type))
		return false;
	walk->reference_count = outer;
	if (is_integer && (role || member->name->is_referenced))
		field.value = load(walk, member->type, field.position);
	if (role == TSDL_UUID ? walk->position - field.position == TSDL_UUID_SIZE * 8
			      : role && is_integer)
		walk->roles[role] = field;
	if (!is_integer || !member->name->is_referenced)
		return true;
	if (outer == TSDL_MAX_REFERENCES)
		return false;
	walk->references[walk->reference_count++] = field;
	return true;
}

static bool walk_elements(struct tsdl_walk *walk, const struct tsdl_type *element, uint64_t count)
{
	const size_t outer = walk->reference_count;

	if (element->kind <= TSDL_FLOAT && element->bits % element->align == 0)
		return skip(walk, count, element->bits);
	for (; count; count--) {
		const uint64_t before = walk->position;

		if (!walk_type(walk, element))
			return false;
		walk->reference_count = outer;
		if (walk->position == before)
			break;
	}
	return true;
}

static bool walk_type(struct tsdl_walk *walk, const struct tsdl_type *type)
{
	if (!skip(walk, round_up(walk->position, type->align) - walk->position, 1))
		return false;

	switch (type->kind) {
	case TSDL_INTEGER:
	case TSDL_FLOAT:
		return skip(walk, 1, type->bits);
	case TSDL_STRING: {
		const uint8_t *start = walk->packet + walk->position / 8;
		const uint8_t *end = memchr(start, 0, (walk->limit - walk->position) / 8);

		return end && skip(walk, end + 1 - start, 8);
	}
	case TSDL_ARRAY:
		return walk_elements(walk, type->element, type->count);
	case TSDL_SEQUENCE: {
		const struct tsdl_field *length = referenced(walk, type);

		return length && walk_elements(walk, type->element, length->value);
	}
	case TSDL_STRUCT:
		for (const struct tsdl_member *member = type->members; member;
		     member = member->next)
			if (!walk_member(walk, member))
				return false;
		return true;
	case TSDL_VARIANT: {
		const struct tsdl_member *member = chosen(walk, type);

		return member && walk_member(walk, member);
	}
	}
	return false;
}

static bool walk_scope(struct tsdl_walk *walk, const struct tsdl_type *type,
		       struct tsdl_field *roles)
{
	walk->roles = roles;

	const bool whole = !type || walk_type(walk, type);
	walk->roles = NULL;
	return whole;
}

bool tsdl_walk_head(struct tsdl_walk *walk, const uint8_t *packet, size_t size)
{
	walk->packet = packet;
	walk->position = 0;
	walk->limit = SMALLER(size, (size_t)TSDL_MAX_HEAD) * 8;
	walk->reference_count = 0;
	memset(walk->head, 0, sizeof(walk->head));
	if (!walk_scope(walk, walk->schema->packet_header, walk->head))
		return false;
	walk->stream = tsdl_stream(walk->schema, walk->head[TSDL_STREAM].value);
	if (!walk->stream || !walk_scope(walk, walk->stream->packet_context, walk->head))
		return false;
	walk->head_references = walk->reference_count;
	walk->time = walk->head[TSDL_BEGIN].value;
	walk->limit = (uint64_t)size * 8;
	return true;
}

bool tsdl_walk_event(struct tsdl_walk *walk)
{
	struct tsdl_field header[TSDL_ROLES];
	const struct tsdl_field *time = &header[TSDL_TIME];
	const uint64_t start = walk->position;

	header[TSDL_ID] = header[TSDL_TIME] = (struct tsdl_field){ 0 };
	walk->reference_count = walk->head_references;
	if (!walk_scope(walk, walk->stream->event_header, header))
		return false;
	if (time->type) {
		/* A short time holds the low bits of the clock, which may have wrapped once. */
		const uint64_t mask = UINT64_MAX >> (64 - time->type->bits);

		walk->time += (time->value - walk->time) & mask;
	}

	const struct tsdl_class *event =
		tsdl_event(walk->schema, walk->stream->stream, header[TSDL_ID].value);
	return event && walk_scope(walk, walk->stream->context, NULL) &&
	       walk_scope(walk, event->context, NULL) && walk_scope(walk, event->fields, NULL) &&
	       walk->position > start;
}
