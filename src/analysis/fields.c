#include "analysis/fields.h"

struct walk {
	struct ctf_cursor *cursor;
	fields_visitor *visit;
	void *context;
	uint64_t values_left;
};

static bool walk_field(struct walk *walk, const struct ctf_field *field, const char *name);

static bool walk_members(struct walk *walk, const struct ctf_field *parent)
{
	CTF_FOR_EACH_MEMBER(member, parent) {
		if (!walk_field(walk, member, ctf_bare_name(member->name)))
			return false;
	}
	return true;
}

static bool walk_parts(struct walk *walk, const struct ctf_field *field)
{
	if (field->type->kind == TSDL_STRUCT)
		return walk_members(walk, field);

	struct ctf_value value = walk->cursor->values[field->slot];

	if (field->type->kind == TSDL_VARIANT)
		return walk_field(walk, field + value.number,
				  ctf_bare_name(field[value.number].name));
	for (uint64_t i = 0; i < value.number; i++)
		if (!ctf_read_element(walk->cursor, field, &value.position) ||
		    !walk_field(walk, field + 1, NULL))
			return false;
	return true;
}

static bool walk_field(struct walk *walk, const struct ctf_field *field, const char *name)
{
	const enum tsdl_kind kind = field->type->kind;
	struct fields_value value = { .kind = FIELDS_UNKNOWN, .field = field, .name = name };

	if (!walk->values_left--)
		return false;
	if (field->is_text) {
		value.kind = FIELDS_TEXT;
		value.text = ctf_text(walk->cursor, field, &value.length);
	} else if (kind == TSDL_INTEGER) {
		value.kind = field->is_signed ? FIELDS_SIGNED : FIELDS_UNSIGNED;
		value.number = ctf_number(walk->cursor, field);
	} else if (kind != TSDL_FLOAT) {
		const bool is_record = kind == TSDL_STRUCT || kind == TSDL_VARIANT;

		value.kind = is_record ? FIELDS_RECORD : FIELDS_LIST;
		walk->visit(walk->context, &value);
		if (!walk_parts(walk, field))
			return false;
		value.kind = is_record ? FIELDS_RECORD_END : FIELDS_LIST_END;
		value.name = NULL;
	} else if (field->bits == 32 || field->bits == 64) {
		value.kind = FIELDS_REAL;
		value.real = ctf_real(walk->cursor, field);
	}
	walk->visit(walk->context, &value);
	return true;
}

bool fields_walk(struct ctf_cursor *cursor, enum tsdl_scope scope, fields_visitor *visit,
		 void *context)
{
	const struct ctf_field *root = cursor->event->scopes[scope];
	struct walk walk = { cursor, visit, context, TSDL_MAX_WEIGHT + cursor->position };

	return !root || walk_members(&walk, root);
}

const struct tsdl_label *fields_next_label(const struct fields_value *value,
					   const struct tsdl_label *previous)
{
	const struct tsdl_label *label = previous ? previous->next : value->field->type->labels;

	while (label && ((previous && label->name == previous->name) ||
			 !ctf_in_range(value->number, label->first, label->last)))
		label = label->next;
	return label;
}
