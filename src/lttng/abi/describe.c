/* Translates a provider's description of an event. */
#include <float.h>
#include <string.h>

#include "lttng/abi/debug.h"
#include "lttng/abi/event.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static size_t label_count(const struct ust_class *class)
{
	size_t count = 0;

	for (size_t i = 0; i < class->field_count; i++)
		if (class->fields[i]->type->kind == UST_ENUM)
			count += ((const struct ust_enum *)class->fields[i]->type)->labels->count +
				 1;
	return count;
}

size_t event_extra_size(const struct ust_description *description)
{
	const struct ust_class *class = description->class;

	return round_up(class->field_count * sizeof(struct step) +
				label_count(class) * sizeof(struct furrow_label) +
				(class->field_count + 1) * sizeof(struct furrow_field) +
				strlen(description->provider->name) + strlen(description->name) + 2,
			8);
}

static bool describe_integer(struct furrow_field *field, const struct ust_type *type)
{
	const struct ust_integer *integer = (const void *)type;

	if (type->kind != UST_INTEGER || integer->bits > 64)
		return false;
	field->type = integer->is_signed ? FURROW_TYPE_SIGNED : FURROW_TYPE_UNSIGNED;
	field->size = (uint8_t)(integer->bits / 8);
	field->flags |= (integer->base == 16 ? FURROW_FLAG_HEX : 0) |
			(integer->reversed ? FURROW_FLAG_BIG_ENDIAN : 0);
	return true;
}

static bool is_odd_float(const struct ust_type *type)
{
	const struct ust_float *number = (const void *)type;

	return type->kind == UST_FLOAT && number->mantissa_bits != FLT_MANT_DIG &&
	       number->mantissa_bits != DBL_MANT_DIG;
}

/* Readers know floats and doubles only. Among the values every number is a double. */
static void describe_float(struct furrow_field *field, const struct ust_float *number)
{
	field->type = FURROW_TYPE_FLOAT;
	field->size = number->mantissa_bits == FLT_MANT_DIG ? sizeof(float) : sizeof(double);
}

static bool describe_enum(struct furrow_field *field, const struct ust_enum *type,
			  struct furrow_label **labels)
{
	field->labels = type->labels->count ? *labels : NULL;
	for (unsigned i = 0; i < type->labels->count; i++) {
		const struct ust_label *label = type->labels->entries[i];

		*(*labels)++ = label->options & UST_LABEL_AUTOMATIC
				       ? (struct furrow_label){ label->name, 0, 0, true }
				       : (struct furrow_label){ label->name, label->first.value,
								label->last.value, false };
	}
	++*labels;
	return describe_integer(field, type->container);
}

static bool describe_elements(struct furrow_field *field, const struct ust_type *element,
			      unsigned encoding)
{
	if (!describe_integer(field, element))
		return false;
	if (encoding && field->size == 1)
		field->flags |= FURROW_FLAG_TEXT;
	return true;
}

static bool describe_field(struct furrow_field *field, const struct ust_field *theirs,
			   struct furrow_label **labels)
{
	const void *type = theirs->type;
	const struct ust_array *array = type;
	const struct ust_sequence *sequence = type;

	field->name = theirs->name;
	field->flags = theirs->unwritten ? FURROW_FLAG_HIDDEN : 0;
	field->size = 1;
	switch (theirs->type->kind) {
	case UST_INTEGER:
		return describe_integer(field, type);
	case UST_FLOAT:
		describe_float(field, type);
		return true;
	case UST_ENUM:
		return describe_enum(field, type, labels);
	case UST_STRING:
		field->shape = FURROW_SHAPE_STRING;
		return true;
	case UST_ARRAY:
		field->shape = FURROW_SHAPE_ARRAY;
		field->count = array->count;
		return describe_elements(field, array->element, array->encoding);
	case UST_SEQUENCE:
		field->shape = FURROW_SHAPE_SEQUENCE;
		return describe_elements(field, sequence->element, sequence->encoding);
	case UST_FIXED_BLOB:
		field->shape = FURROW_SHAPE_ARRAY;
		field->count = (uint32_t)((const struct ust_fixed_blob *)type)->size;
		field->flags |= FURROW_FLAG_HEX;
		return true;
	case UST_VARIABLE_BLOB:
		field->shape = FURROW_SHAPE_SEQUENCE;
		field->flags |= FURROW_FLAG_HEX;
		return true;
	default:
		return false;
	}
}

static void plan(struct event *event, struct step *step, const struct furrow_field *field)
{
	step->field = field;
	step->hidden = field->flags & FURROW_FLAG_HIDDEN;
	if (!step->hidden)
		event->last_written = step;
	if (field->shape != FURROW_SHAPE_SCALAR) {
		step->place = event->piece_count++;
		return;
	}
	step->size = field->size;
	step->mask = UINT64_MAX >> (64 - 8 * field->size);
	step->place = event->scalar_size;
	step->converts = HOST_IS_BIG_ENDIAN || field->flags & FURROW_FLAG_BIG_ENDIAN ||
			 (field->type == FURROW_TYPE_FLOAT && field->size == sizeof(float));
	event->scalar_size += field->size;
}

void event_describe(struct event *event, const struct ust_description *description, void *extra)
{
	const struct ust_class *class = description->class;
	struct step *steps = extra;
	struct furrow_label *labels = (void *)(steps + class->field_count);
	struct furrow_field *fields = (void *)(labels + label_count(class));
	char *name = (char *)(fields + class->field_count + 1);

	stpcpy(stpcpy(stpcpy(name, description->provider->name), ":"), description->name);
	event->core.name = name;
	event->core.fields = fields;
	event->core.level = description->level && *description->level ? **description->level
								      : UST_DEFAULT_LEVEL;
	event->core.model_uri = description->model_uri ? *description->model_uri : NULL;
	for (size_t i = 0; i < class->field_count; i++) {
		if (!describe_field(&fields[i], class->fields[i], &labels)) {
			debug("%s is counted as lost: its field %s has a type that no trace can "
			      "hold",
			      name, fields[i].name);
			fields[0].name = NULL;
			return;
		}
		steps[i].odd_float = is_odd_float(class->fields[i]->type);
		steps[i].is_length = class->fields[i]->unfiltered;
		if (steps[i].is_length)
			fields[i].type = FURROW_TYPE_UNSIGNED;
		plan(event, &steps[i], &fields[i]);
	}
	event->steps = steps;
	event->steps_end = steps + class->field_count;
}
