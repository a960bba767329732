/* A filter reads the arguments of a call site, so each event's values are laid out like those. */
#include "analysis/sieve.h"

#include "base/nearest.h"
#include "base/util.h"
#include "rules/filter.h"
#include "rules/glob.h"

enum {
	/* What a filter sees of a context that is text. */
	CONTEXT_TEXT_SIZE = 256,
};

/* Where the filter finds a value: at an offset of the scalars or the contexts, or as a piece. */
struct binding {
	enum {
		BOUND_SCALAR,
		BOUND_LENGTH,
		BOUND_PIECE,
		BOUND_CONTEXT
	} place;
	uint32_t at;
	const struct ctf_field *field;
};

struct sieve_class {
	bool is_known, is_named;
	const struct tsdl_class *event;
	struct filter *filter; /* Null if it cannot apply. */
	struct buffer fields, bindings;
	uint32_t scalar_size, piece_count, context_size;
	char *scalars, *contexts;
	struct furrow_piece *pieces;
};

struct sieve_input {
	struct sieve_class *classes;
	size_t count;
};

static bool is_number(const struct ctf_field *field)
{
	return field->type->kind == TSDL_INTEGER ||
	       (field->type->kind == TSDL_FLOAT && (field->bits == 32 || field->bits == 64));
}

static enum furrow_type type_of(const struct ctf_field *field)
{
	if (field->type->kind == TSDL_FLOAT)
		return FURROW_TYPE_FLOAT;
	return field->is_signed ? FURROW_TYPE_SIGNED : FURROW_TYPE_UNSIGNED;
}

/* False for what the language cannot reach: structures, variants, and arrays of those or of bits.
 */
static bool describe(const struct ctf_field *field, struct furrow_field *result)
{
	const struct ctf_field *element = field + 1;

	*result = (struct furrow_field){ .name = ctf_bare_name(field->name), .size = 8 };
	if (is_number(field)) {
		result->type = type_of(field);
		return true;
	}
	if (field->step == CTF_STEP_STRING) {
		result->shape = FURROW_SHAPE_STRING;
		result->size = 1;
		return true;
	}
	if (field->step != CTF_STEP_PACKED || !is_number(element) || element->align % 8 ||
	    element->bits < 8 || element->bits & (element->bits - 1) ||
	    field->type->count > UINT32_MAX)
		return false;
	result->shape =
		field->type->kind == TSDL_ARRAY ? FURROW_SHAPE_ARRAY : FURROW_SHAPE_SEQUENCE;
	result->type = type_of(element);
	result->size = element->bits / 8;
	result->count = (uint32_t)field->type->count;
	result->flags = (field->is_text ? FURROW_FLAG_TEXT : 0) |
			(element->is_big_endian ? FURROW_FLAG_BIG_ENDIAN : 0);
	return true;
}

static void add_binding(struct sieve_class *class, struct binding binding)
{
	buffer_append(&class->bindings, &binding, sizeof(binding));
}

static void add_fields(struct sieve_class *class)
{
	static const struct furrow_field length = { .name = "", .size = 8 }, end;
	const struct ctf_field *payload = class->event->scopes[TSDL_PAYLOAD];
	struct furrow_field field;

	for (const struct ctf_field *member = payload ? payload + 1 : NULL;
	     member && member < payload + payload->span; member += member->span) {
		if (!describe(member, &field))
			continue;
		if (field.shape == FURROW_SHAPE_SEQUENCE) {
			buffer_append(&class->fields, &length, sizeof(length));
			add_binding(class,
				    (struct binding){ BOUND_LENGTH, class->scalar_size, member });
			class->scalar_size += 8;
		}
		buffer_append(&class->fields, &field, sizeof(field));
		if (field.shape == FURROW_SHAPE_SCALAR) {
			add_binding(class,
				    (struct binding){ BOUND_SCALAR, class->scalar_size, member });
			class->scalar_size += 8;
		} else {
			add_binding(class,
				    (struct binding){ BOUND_PIECE, class->piece_count++, member });
		}
	}
	buffer_append(&class->fields, &end, sizeof(end));
}

static bool find_context(void *argument, const char *name, struct furrow_field *field,
			 uint32_t *offset)
{
	struct sieve_class *class = argument;
	const struct ctf_field *const *scopes = class->event->scopes;
	const struct ctf_field *found = ctf_find_member(scopes[TSDL_EVENT_CONTEXT], name) ?:
		ctf_find_member(scopes[TSDL_STREAM_CONTEXT], name) ?:
		ctf_find_member(scopes[TSDL_PACKET_CONTEXT], name);
	const struct binding *bindings = (const struct binding *)class->bindings.data;

	if (!found || !(found->is_text || is_number(found)))
		return false;
	if (found->is_text)
		*field = (struct furrow_field){ .name = name,
						.shape = FURROW_SHAPE_ARRAY,
						.size = 1,
						.flags = FURROW_FLAG_TEXT,
						.count = CONTEXT_TEXT_SIZE };
	else
		describe(found, field);
	for (size_t i = 0; i < class->bindings.size / sizeof(*bindings); i++) {
		if (bindings[i].field == found) {
			*offset = bindings[i].at;
			return true;
		}
	}
	*offset = class->context_size;
	add_binding(class, (struct binding){ BOUND_CONTEXT, *offset, found });
	class->context_size += found->is_text ? CONTEXT_TEXT_SIZE : 8;
	return true;
}

static struct filter_scope scope_of(struct sieve_class *class)
{
	return (struct filter_scope){ (const struct furrow_field *)class->fields.data, find_context,
				      class };
}

/* False if memory ran out. */
static bool link_filter(const struct buffer *program, struct sieve_class *class)
{
	add_fields(class);
	if (class->fields.failed)
		return false;

	const struct filter_scope scope = scope_of(class);
	const size_t size = filter_link(program->data, program->size, &scope, NULL, 0);
	if (!size)
		return true;
	class->filter = malloc(size);
	class->scalars = calloc(class->scalar_size + 8, 1);
	class->contexts = calloc(class->context_size + 8, 1);
	class->pieces = calloc(class->piece_count + 1, sizeof(*class->pieces));
	return class->filter && class->scalars && class->contexts && class->pieces &&
	       !class->bindings.failed &&
	       filter_link(program->data, program->size, &scope, class->filter, size);
}

static bool matches(const char *pattern, const struct tsdl_class *event)
{
	const char *name = event->name ?: "";

	return glob_matches(pattern, name, strlen(name));
}

/* Returns the array, with zeros in the new entries, or null if it stays as it was. */
static void *lengthen(void *array, size_t *count, size_t wanted, size_t entry)
{
	char *longer = reallocarray(array, wanted, entry);

	if (longer) {
		memset(longer + *count * entry, 0, (wanted - *count) * entry);
		*count = wanted;
	}
	return longer;
}

static struct sieve_class *find_class(struct sieve *sieve, const struct ctf_input *input,
				      const struct tsdl_class *event)
{
	void *longer;

	if (input->number >= sieve->input_count) {
		if (!(longer = lengthen(sieve->inputs, &sieve->input_count, input->number + 1,
					sizeof(*sieve->inputs))))
			return NULL;
		sieve->inputs = longer;
	}

	struct sieve_input *known = &sieve->inputs[input->number];
	if (event->number >= known->count) {
		if (!(longer = lengthen(known->classes, &known->count, input->schema->class_count,
					sizeof(*known->classes))))
			return NULL;
		known->classes = longer;
	}

	struct sieve_class *class = &known->classes[event->number];
	if (LIKELY(class->is_known))
		return class;
	class->is_known = true;
	class->event = event;
	class->is_named = !sieve->pattern_count;
	for (size_t i = 0; i < sieve->pattern_count; i++)
		class->is_named |= matches(sieve->patterns[i], event);
	if (!class->is_named || !sieve->program.size || link_filter(&sieve->program, class))
		return class;
	class->is_named = false;
	return NULL;
}

static void put_number(char *to, const struct ctf_cursor *cursor, const struct ctf_field *field)
{
	if (field->type->kind == TSDL_FLOAT)
		memcpy(to, &(double){ ctf_real(cursor, field) }, 8);
	else
		memcpy(to, &cursor->values[field->slot].number, 8);
}

static void put_value(struct sieve_class *class, const struct binding *binding,
		      const struct ctf_cursor *cursor)
{
	const struct ctf_field *field = binding->field;
	const struct ctf_value *value = &cursor->values[field->slot];

	if (binding->place == BOUND_PIECE) {
		class->pieces[binding->at] = (struct furrow_piece){
			cursor->data + value->position / 8,
			value->number * (field->step == CTF_STEP_STRING ? 1 : field[1].bits / 8)
		};
	} else if (binding->place != BOUND_CONTEXT) {
		put_number(class->scalars + binding->at, cursor, field);
	} else if (field->is_text) {
		size_t length;
		const char *text = ctf_text(cursor, field, &length);

		length = SMALLER(length, CONTEXT_TEXT_SIZE);
		memset(mempcpy(class->contexts + binding->at, text, length), 0,
		       CONTEXT_TEXT_SIZE - length);
	} else {
		put_number(class->contexts + binding->at, cursor, field);
	}
}

bool sieve_passes(struct sieve *sieve, const struct ctf_item *item)
{
	struct sieve_class *class = find_class(sieve, item->input, item->cursor->event);

	sieve->failed |= !class;
	if (!class || !class->is_named)
		return false;
	if (!class->filter)
		return !sieve->program.size;

	const struct binding *bindings = (const struct binding *)class->bindings.data;
	for (size_t i = 0; i < class->bindings.size / sizeof(*bindings); i++)
		put_value(class, &bindings[i], item->cursor);
	return filter_accepts(class->filter, &(struct filter_input){ class->scalars, class->pieces,
								     class->contexts });
}

static void check_pattern(const char *pattern, const struct ctf_reader *reader,
			  struct buffer *sentence)
{
	struct nearest nearest = { .word = pattern };
	const char *qualified = NULL;

	for (size_t i = 0; i < ctf_reader_inputs(reader); i++) {
		LIST_FOR_EACH(event, ctf_reader_input(reader, i)->schema->classes) {
			if (!event->owner || !event->name)
				continue;
			if (matches(pattern, event))
				return;
			nearest_consider(&nearest, event->name);

			const char *colon = strchr(event->name, ':');
			if (colon && !strcmp(colon + 1, pattern))
				qualified = event->name;
		}
	}
	buffer_printf(sentence, "No event of the trace matches '%s'", pattern);
	if (qualified || nearest.name)
		buffer_printf(sentence, "; did you mean '%s'?", qualified ?: nearest.name);
	else
		buffer_printf(sentence, ".");
}

static void check_filter(struct sieve *sieve, const struct ctf_reader *reader,
			 struct buffer *sentence)
{
	for (size_t i = 0; i < ctf_reader_inputs(reader); i++) {
		const struct ctf_input *input = ctf_reader_input(reader, i);

		LIST_FOR_EACH(event, input->schema->classes) {
			struct sieve_class *class =
				event->owner ? find_class(sieve, input, event) : NULL;
			AUTO_BUFFER struct buffer reason = { 0 };

			sieve->failed |= event->owner && !class;
			if (!class || !class->is_named)
				continue;
			if (class->filter) {
				sentence->size = 0;
				return;
			}

			/* A reason that suggests a name is the most useful one. */
			const struct filter_scope scope = scope_of(class);
			if (!filter_explain(sieve->program.data, sieve->program.size, &scope,
					    &reason) ||
			    !reason.size || (sentence->size && !strchr(reason.data, '?')))
				continue;
			sentence->size = 0;
			buffer_printf(sentence,
				      "The filter can apply to no event of the trace. For %s: %s%s",
				      event->name ?: "<unknown>", reason.data,
				      reason.data[reason.size - 1] == '?' ? "" : ".");
		}
	}
}

void sieve_check(struct sieve *sieve, const struct ctf_reader *reader,
		 void (*warn)(const char *sentence))
{
	for (size_t i = 0; i <= sieve->pattern_count; i++) {
		AUTO_BUFFER struct buffer sentence = { 0 };

		if (i < sieve->pattern_count)
			check_pattern(sieve->patterns[i], reader, &sentence);
		else if (sieve->program.size)
			check_filter(sieve, reader, &sentence);
		sieve->failed |= sentence.failed;
		if (sentence.size)
			warn(sentence.data);
	}
}

void sieve_free(struct sieve *sieve)
{
	for (size_t i = 0; i < sieve->input_count; i++) {
		for (size_t k = 0; k < sieve->inputs[i].count; k++) {
			struct sieve_class *class = &sieve->inputs[i].classes[k];

			buffer_free(&class->fields);
			buffer_free(&class->bindings);
			free(class->filter);
			free(class->scalars);
			free(class->contexts);
			free(class->pieces);
		}
		free(sieve->inputs[i].classes);
	}
	free(sieve->inputs);
	buffer_free(&sieve->program);
}
