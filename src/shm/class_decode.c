#include <string.h>

#include "base/util.h"
#include "shm/class.h"
#include "shm/class_wire.h"

struct input {
	const char *at;
	const char *end;
};

static bool take(struct input *input, void *data, size_t size)
{
	if (size > (size_t)(input->end - input->at))
		return false;
	memcpy(data, input->at, size);
	input->at += size;
	return true;
}

static bool take_text(struct input *input, const char **text)
{
	const char *terminator = memchr(input->at, '\0', (size_t)(input->end - input->at));

	if (!terminator)
		return false;
	*text = input->at;
	input->at = terminator + 1;
	return true;
}

static bool element_valid(const struct furrow_field *field)
{
	if (field->flags & FURROW_FLAG_TEXT && field->size != 1)
		return false;
	if (field->type == FURROW_TYPE_FLOAT)
		return field->size == 4 || field->size == 8;
	return field->type <= FURROW_TYPE_SIGNED &&
	       (field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8);
}

static bool counts_elements(const struct furrow_field *length, const struct furrow_field *sequence)
{
	return length->shape == FURROW_SHAPE_SCALAR && length->type == FURROW_TYPE_UNSIGNED &&
	       !length->labels && !(length->flags & FURROW_FLAG_BIG_ENDIAN) &&
	       (!(length->flags & FURROW_FLAG_HIDDEN) || sequence->flags & FURROW_FLAG_HIDDEN);
}

static bool field_valid(const struct class_description *class, uint32_t index)
{
	const struct furrow_field *field = &class->fields[index];
	const uint64_t place = class->places[index];
	const bool in_piece = place & PLACE_PIECE && place - PLACE_PIECE < class->piece_count;

	if (field->labels &&
	    (field->shape != FURROW_SHAPE_SCALAR || field->type == FURROW_TYPE_FLOAT))
		return false;
	switch (field->shape) {
	case FURROW_SHAPE_SCALAR:
		return element_valid(field) && place + field->size <= class->fixed_size;
	case FURROW_SHAPE_STRING:
		return in_piece;
	case FURROW_SHAPE_ARRAY:
		return element_valid(field) &&
		       (in_piece ||
			place + (uint64_t)field->size * field->count <= class->fixed_size);
	case FURROW_SHAPE_SEQUENCE:
		return element_valid(field) && in_piece && index != 0 &&
		       index != class->context_count && counts_elements(field - 1, field);
	default:
		return false;
	}
}

static bool take_fields(struct class_description *class, struct input *input, uint32_t label_count)
{
	struct furrow_label *label = class->labels;

	for (uint32_t i = 0; i < class->field_count; i++) {
		struct wire_field wire;
		const char *name;

		if (!take(input, &wire, sizeof(wire)) || !take_text(input, &name) ||
		    wire.label_count > label_count)
			return false;
		label_count -= wire.label_count;
		class->places[i] = wire.place;
		class->fields[i] = (struct furrow_field){
			name,
			wire.shape,
			wire.type,
			wire.size,
			wire.flags,
			wire.count,
			wire.label_count ? label : NULL,
		};
		for (uint32_t j = 0; j < wire.label_count; j++, label++) {
			struct wire_label range;

			if (!take(input, &range, sizeof(range)) || !take_text(input, &label->name))
				return false;
			label->first = range.first;
			label->last = range.last;
		}
		label++; /* A zeroed label ends the list. */
		if (!field_valid(class, i))
			return false;
	}
	return true;
}

bool class_decode(struct class_description *class, const char *description, size_t size)
{
	struct input input = { description, description + size };
	struct wire_class wire;

	*class = (struct class_description){ 0 };
	if (size > CLASS_MAX_DESCRIPTION || !take(&input, &wire, sizeof(wire)) ||
	    !take_text(&input, &class->name) || !take_text(&input, &class->model_uri) ||
	    !*class->name || wire.field_count > CLASS_MAX_FIELDS ||
	    wire.context_count > wire.field_count || wire.piece_count > wire.field_count ||
	    wire.fixed_size > CLASS_MAX_FIXED_SIZE ||
	    wire.label_count > size / sizeof(struct wire_label))
		return false;

	class->level = SMALLER(LARGER(wire.level, FURROW_EMERG), FURROW_DEBUG);
	class->fixed_size = wire.fixed_size;
	class->piece_count = wire.piece_count;
	class->context_count = wire.context_count;
	class->field_count = wire.field_count;
	class->fields = calloc(wire.field_count + 1, sizeof(*class->fields));
	class->places = calloc(wire.field_count + 1, sizeof(*class->places));
	class->labels = calloc(wire.label_count + wire.field_count + 1, sizeof(*class->labels));
	if (class->fields && class->places && class->labels &&
	    take_fields(class, &input, wire.label_count))
		return true;
	class_description_free(class);
	return false;
}

void class_description_free(struct class_description *class)
{
	free(class->fields);
	free(class->places);
	free(class->labels);
	*class = (struct class_description){ 0 };
}

bool class_describes_process(const char *name)
{
	static const char dump[] = "lttng_ust_statedump:", library[] = "lttng_ust_lib:";

	return !strncmp(name, dump, sizeof(dump) - 1) ||
	       !strncmp(name, library, sizeof(library) - 1);
}
