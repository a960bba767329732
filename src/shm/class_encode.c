#include <string.h>

#include "shm/class.h"
#include "shm/class_wire.h"

struct output {
	char *data;
	size_t capacity;
	size_t size;
};

static void put(struct output *output, const void *data, size_t size)
{
	if (output->size + size <= output->capacity)
		memcpy(output->data + output->size, data, size);
	output->size += size;
}

static void put_text(struct output *output, const char *text)
{
	put(output, text, strlen(text) + 1);
}

/* Returns the number of labels. */
static uint32_t put_field(struct output *output, const struct furrow_field *field, uint32_t place)
{
	struct wire_field wire = {
		field->shape, field->type, field->size, field->flags, field->count, place, 0
	};
	uint64_t next = 0;

	while (field->labels && field->labels[wire.label_count].name)
		wire.label_count++;
	put(output, &wire, sizeof(wire));
	put_text(output, field->name);
	for (uint32_t i = 0; i < wire.label_count; i++) {
		const struct furrow_label *label = &field->labels[i];
		const struct wire_label range = { label->automatic ? next : label->first,
						  label->automatic ? next : label->last };

		put(output, &range, sizeof(range));
		put_text(output, label->name);
		next = range.last + 1;
	}
	return wire.label_count;
}

void class_measure(const struct furrow_event *event, uint32_t *scalar_size, uint32_t *piece_count)
{
	*scalar_size = *piece_count = 0;
	for (const struct furrow_field *field = event->fields; field && field->name; field++)
		if (field->shape == FURROW_SHAPE_SCALAR)
			*scalar_size += field->size;
		else
			++*piece_count;
}

size_t class_encode(const struct furrow_event *event, const struct class_contexts *contexts,
		    char *description, size_t capacity)
{
	struct wire_class wire = { .context_count = contexts->count,
				   .field_count = contexts->count,
				   .level = event->level };
	struct output output = { description, capacity, sizeof(wire) };
	uint32_t offset = contexts->size, piece = 0;

	class_measure(event, &wire.fixed_size, &wire.piece_count);
	wire.fixed_size += contexts->size;
	put_text(&output, event->name);
	put_text(&output, event->model_uri ? event->model_uri : "");

	const uint32_t own_pieces = wire.piece_count;
	for (uint32_t i = 0; i < contexts->count; i++) {
		const bool is_piece = contexts->places[i] & PLACE_PIECE;

		wire.label_count += put_field(&output, &contexts->fields[i],
					      contexts->places[i] + (is_piece ? own_pieces : 0));
		wire.piece_count += is_piece;
	}
	for (const struct furrow_field *field = event->fields; field && field->name; field++) {
		const bool scalar = field->shape == FURROW_SHAPE_SCALAR;

		wire.label_count +=
			put_field(&output, field, scalar ? offset : PLACE_PIECE | piece++);
		offset += scalar ? field->size : 0;
		wire.field_count++;
	}
	if (output.size <= capacity)
		memcpy(description, &wire, sizeof(wire));
	return output.size;
}
