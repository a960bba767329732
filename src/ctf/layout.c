#include "ctf/layout.h"

#include "base/util.h"
#include "ctf/tsdl_parser.h"

struct compiler {
	struct tsdl_parser *parser;
	struct tsdl_class *class;
	enum tsdl_scope scope;
	struct ctf_field *next;
	unsigned arrays; /* How many enclose the next field. */
	unsigned depth;
	const struct ctf_field *open[TSDL_MAX_DEPTH + 1];
};

uint64_t ctf_cycles_to_ns(uint64_t frequency, uint64_t cycles)
{
	if (frequency == NS_PER_S)
		return cycles;

	const double ns = 1e9 * (double)cycles / (double)frequency;
	return ns < 0x1p64 ? (uint64_t)ns : UINT64_MAX;
}

const struct ctf_field *ctf_find_member(const struct ctf_field *parent, const char *name)
{
	if (parent && parent->step == CTF_STEP_STRUCT)
		CTF_FOR_EACH_MEMBER(member, parent) {
			if (!strcmp(ctf_bare_name(member->name), name))
				return member;
		}
	return NULL;
}

static bool take_step(struct compiler *compiler)
{
	return ++compiler->parser->schema->steps <= TSDL_MAX_STEPS;
}

/* Follows a path down through structures, among the fields that come before `user`. */
static const struct ctf_field *descend(struct compiler *compiler, const struct ctf_field *parent,
				       const char *path, const struct ctf_field *user)
{
	const size_t length = strcspn(path, ".");

	if (!parent || parent->type->kind != TSDL_STRUCT)
		return NULL;
	CTF_FOR_EACH_MEMBER(member, parent) {
		if (member == user || !take_step(compiler))
			break;
		if (!strncmp(member->name, path, length) && !member->name[length]) {
			if (path[length])
				return descend(compiler, member, path + length + 1, user);
			return member->type->kind == TSDL_INTEGER ? member : NULL;
		}
		/* The members behind the one that holds `user` do not exist yet. */
		if (member->slot + member->span > user->slot)
			break;
	}
	return NULL;
}

static const struct ctf_field *resolve(struct compiler *compiler, const struct ctf_field *user)
{
	static const char *const prefixes[TSDL_SCOPES] = {
		"trace.packet.header.",	 "stream.packet.context.", "stream.event.header.",
		"stream.event.context.", "event.context.",	   "event.fields.",
	};
	const struct ctf_field *const *scopes = compiler->class->scopes, *found = NULL;

	if (!user->type->reference)
		return NULL;

	const char *path = user->type->reference->text;
	for (size_t i = 0; i <= compiler->scope; i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return descend(compiler, scopes[i], path + strlen(prefixes[i]), user);
	for (size_t i = compiler->depth; !found && i--;)
		found = descend(compiler, compiler->open[i], path, user);
	for (size_t i = compiler->scope; !found && i--;)
		found = descend(compiler, scopes[i], path, user);
	return found;
}

static bool match_options(struct compiler *compiler, struct ctf_field *variant)
{
	const struct tsdl_label *labels = variant->reference->type->labels;
	size_t count = 0;

	LIST_FOR_EACH(label, labels)
		count++;

	struct ctf_choice *choices = tsdl_allocate(compiler->parser, count * sizeof(*choices));
	if (!choices)
		return false;
	variant->choices = choices;
	LIST_FOR_EACH(label, labels)
		CTF_FOR_EACH_MEMBER(option, variant) {
			if (!take_step(compiler))
				return true;
			if (!strcmp(ctf_bare_name(option->name),
				    ctf_bare_name(label->name->text))) {
				choices[variant->choice_count++] =
					(struct ctf_choice){ label->first, label->last, option };
				break;
			}
		}
	return true;
}

static enum tsdl_role role_of(const struct compiler *compiler, const struct tsdl_name *name,
			      const struct tsdl_type *type)
{
	const enum tsdl_role role = name ? name->role : TSDL_NO_ROLE;
	const bool is_of_events = role == TSDL_ID || role == TSDL_TIME;

	if (compiler->arrays || compiler->scope > TSDL_EVENT_HEADER)
		return TSDL_NO_ROLE;
	if (role == TSDL_UUID && compiler->scope != TSDL_EVENT_HEADER)
		return type->kind == TSDL_ARRAY && type->count == TSDL_UUID_SIZE &&
				       type->element->bits == 8
			       ? role
			       : TSDL_NO_ROLE;
	if (type->kind != TSDL_INTEGER)
		return TSDL_NO_ROLE;
	if (compiler->scope != TSDL_EVENT_HEADER)
		return is_of_events ? TSDL_NO_ROLE : role;
	if (is_of_events)
		return role;
	return type->clock ? TSDL_TIME : TSDL_NO_ROLE;
}

static enum ctf_step number_step(const struct ctf_field *field)
{
	if (field->bits > 64)
		return CTF_STEP_WIDE;
	if (field->role || field->align < 8 ||
	    field->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
		return CTF_STEP_NUMBER;
	if (field->bits == 64)
		return CTF_STEP_U64;
	if (field->bits == 32)
		return field->is_signed ? CTF_STEP_S32 : CTF_STEP_U32;
	if (field->is_signed)
		return CTF_STEP_NUMBER;
	return field->bits == 16 ? CTF_STEP_U16 : field->bits == 8 ? CTF_STEP_U8 : CTF_STEP_NUMBER;
}

static enum ctf_step step_of(const struct ctf_field *field)
{
	const struct tsdl_type *element = field->type->element;

	switch (field->type->kind) {
	case TSDL_INTEGER:
	case TSDL_FLOAT:
		return number_step(field);
	case TSDL_STRING:
		return CTF_STEP_STRING;
	case TSDL_STRUCT:
		return CTF_STEP_STRUCT;
	case TSDL_VARIANT:
		return field->reference ? CTF_STEP_VARIANT : CTF_STEP_BROKEN;
	default:
		if (field->type->kind == TSDL_SEQUENCE && !field->reference)
			return CTF_STEP_BROKEN;
		return element->kind <= TSDL_FLOAT && element->bits % element->align == 0
			       ? CTF_STEP_PACKED
			       : CTF_STEP_ELEMENTS;
	}
}

static bool add_field(struct compiler *compiler, const struct tsdl_name *name,
		      const struct tsdl_type *type)
{
	const struct tsdl_type *element = type->element;
	struct ctf_field *field = compiler->next++;

	*field = (struct ctf_field){
		.role = role_of(compiler, name, type),
		.is_big_endian = type->order == TSDL_NATIVE
					 ? compiler->parser->schema->is_big_endian
					 : type->order == TSDL_BIG,
		.is_signed = type->is_signed && type->kind == TSDL_INTEGER,
		.is_text = type->kind == TSDL_STRING ||
			   (element && element->kind == TSDL_INTEGER && element->is_text &&
			    element->bits == 8 && element->align == 8),
		.bits = type->bits,
		.align = type->align,
		.span = type->weight,
		.slot = compiler->class->slots++,
		.type = type,
		.name = name ? name->text : "",
	};
	field->reference = resolve(compiler, field);
	field->step = step_of(field);
	if (field->role == TSDL_TIME || field->role == TSDL_BEGIN)
		compiler->class->time = field;

	compiler->open[compiler->depth++] = field;
	compiler->arrays += element != NULL;
	if (element && !add_field(compiler, NULL, element))
		return false;
	LIST_FOR_EACH(member, type->members)
		if (!add_field(compiler, member->name, member->type))
			return false;
	compiler->arrays -= element != NULL;
	compiler->depth--;
	return field->step != CTF_STEP_VARIANT || match_options(compiler, field);
}

static void measure(struct tsdl_layout *layout)
{
	layout->align = 1;
	for (const struct ctf_field *field = layout->first; field < layout->end; field++) {
		uint64_t bits = field->bits;

		if (field->step == CTF_STEP_PACKED && !field->reference &&
		    field->type->count <= UINT32_MAX)
			bits = field->type->count * field[1].bits;
		else if (field->step > CTF_STEP_WIDE && field->step != CTF_STEP_STRUCT)
			return;
		layout->align = LARGER(layout->align, field->align);
		layout->bits = round_up(layout->bits, field->align) + bits;
		field += field->step == CTF_STEP_PACKED;
	}
	layout->is_fixed = true;
}

static uint64_t mask_of(const struct ctf_field *field)
{
	return UINT64_MAX >> (64 - field->bits) % 64;
}

static bool plan_loads(struct tsdl_parser *parser, struct tsdl_layout *layout)
{
	if (!layout->is_fixed || layout->bits > UINT32_MAX)
		return true;

	struct ctf_load *const loads =
		tsdl_allocate(parser, (layout->end - layout->first) * sizeof(*loads));
	struct ctf_load *load = loads;
	uint32_t position = 0;

	if (!loads)
		return false;
	for (const struct ctf_field *field = layout->first; field < layout->end; field++) {
		position = round_up(position, field->align);
		if (field->step == CTF_STEP_PACKED) {
			*load++ = (struct ctf_load){ field->slot, position / 8, position,
						     .flip = field->type->count };
			position += field->type->count * field[1].bits;
			field++;
		} else if (field->step != CTF_STEP_STRUCT) {
			if (field->step == CTF_STEP_WIDE || field->is_big_endian || position % 8)
				return true;

			const uint64_t sign = field->is_signed ? (mask_of(field) >> 1) + 1 : 0;

			*load++ = (struct ctf_load){ field->slot,    position / 8, position,
						     mask_of(field), sign,	   sign };
			position += field->bits;
		}
	}
	layout->loads = loads;
	layout->loads_end = load;
	return true;
}

static bool is_plain(const struct ctf_field *field, enum tsdl_role role)
{
	return field->role == role && !field->is_big_endian && !field->is_signed;
}

/* Both tracers declare an id, and then a variant whose first option holds only a time. */
static void find_short_header(struct tsdl_class *stream)
{
	const struct ctf_field *header = stream->event_header.first;

	if (stream->event_header.end - header < 5)
		return;

	const struct ctf_field *id = header + 1, *variant = header + 2;
	if (header->step != CTF_STEP_STRUCT || header->align != 8 || !is_plain(id, TSDL_ID) ||
	    variant->step != CTF_STEP_VARIANT || variant->reference != id ||
	    variant->span + 2 != header->span || !variant->choice_count || variant->choices->first)
		return;

	const struct ctf_field *option = variant->choices->option, *time = option + 1;
	if (option->step != CTF_STEP_STRUCT || option->span != 2 || !is_plain(time, TSDL_TIME) ||
	    LARGER(variant->align, LARGER(option->align, time->align)) > (id->bits % 8 ? 1U : 8U) ||
	    id->bits + time->bits > 64)
		return;
	stream->short_header = (struct tsdl_short_header){ .id_count = variant->choices->last + 1,
							   .id_mask = mask_of(id),
							   .time_mask = mask_of(time),
							   .time_shift = id->bits,
							   .bits = id->bits + time->bits };
}

static bool compile(struct tsdl_parser *parser, struct tsdl_class *class, enum tsdl_scope first,
		    enum tsdl_scope last, struct tsdl_layout *layout)
{
	struct compiler compiler = { .parser = parser, .class = class };
	size_t count = 0;

	for (enum tsdl_scope scope = first; scope <= last; scope++)
		count += class->types[scope] ? class->types[scope]->weight : 0;

	struct ctf_field *fields = tsdl_allocate(parser, count * sizeof(*fields));
	if (!fields)
		return false;
	compiler.next = fields;
	for (compiler.scope = first; compiler.scope <= last; compiler.scope++) {
		if (!class->types[compiler.scope])
			continue;
		class->scopes[compiler.scope] = compiler.next;
		if (!add_field(&compiler, NULL, class->types[compiler.scope]))
			return false;
	}
	if (parser->schema->steps > TSDL_MAX_STEPS)
		return fail(parser->error, "unsupported",
			    "the metadata has too many sequences and variants");
	*layout = (struct tsdl_layout){ .first = fields, .end = fields + count };
	measure(layout);
	parser->schema->slots = LARGER(parser->schema->slots, class->slots);
	return true;
}

bool tsdl_compile_trace(struct tsdl_parser *parser, const struct tsdl_type *packet_header)
{
	struct tsdl_class trace = { .types[TSDL_PACKET_HEADER] = packet_header };

	return compile(parser, &trace, TSDL_PACKET_HEADER, TSDL_PACKET_HEADER,
		       &parser->schema->packet_header);
}

bool tsdl_compile_class(struct tsdl_parser *parser, struct tsdl_class *class)
{
	const struct tsdl_layout *header = &parser->schema->packet_header;

	if (class->owner) {
		for (size_t scope = 0; scope <= TSDL_STREAM_CONTEXT; scope++) {
			class->types[scope] = class->owner->types[scope];
			class->scopes[scope] = class->owner->scopes[scope];
		}
		class->slots = class->owner->slots;
		return compile(parser, class, TSDL_STREAM_CONTEXT, TSDL_PAYLOAD, &class->body) &&
		       plan_loads(parser, &class->body);
	}
	class->slots = header->end - header->first;
	if (class->slots) {
		class->types[TSDL_PACKET_HEADER] = header->first->type;
		class->scopes[TSDL_PACKET_HEADER] = header->first;
	}
	if (!compile(parser, class, TSDL_PACKET_CONTEXT, TSDL_PACKET_CONTEXT,
		     &class->packet_context) ||
	    !compile(parser, class, TSDL_EVENT_HEADER, TSDL_EVENT_HEADER, &class->event_header))
		return false;
	find_short_header(class);
	return true;
}
