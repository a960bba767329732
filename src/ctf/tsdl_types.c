/* Parses the types of TSDL. All named types share one scope. */
#include <stdio.h>
#include <strings.h>

#include "base/util.h"
#include "ctf/tsdl_parser.h"

static void *refuse(struct tsdl_parser *parser, const char *reason)
{
	fail(parser->error, "usage", "%s", reason);
	return NULL;
}

static struct tsdl_type *new_type(struct tsdl_parser *parser, enum tsdl_kind kind)
{
	struct tsdl_type *type = tsdl_allocate(parser, sizeof(*type));

	if (type)
		*type = (struct tsdl_type){ .kind = kind, .base = 10, .align = 1, .weight = 1 };
	return type;
}

static bool add_part(struct tsdl_parser *parser, struct tsdl_type *type,
		     const struct tsdl_type *part)
{
	type->depth = LARGER(type->depth, part->depth + 1);
	type->weight += part->weight;
	if (type->kind != TSDL_VARIANT)
		type->align = LARGER(type->align, part->align);
	return (type->depth <= TSDL_MAX_DEPTH && type->weight <= TSDL_MAX_WEIGHT) ||
	       refuse(parser, "a type is nested too deeply or has too many fields");
}

static bool set_align(struct tsdl_parser *parser, struct tsdl_type *type, uint64_t align)
{
	if (!align || align > MIB || (align & (align - 1)))
		return refuse(parser, "an alignment is too large or not a power of two");
	type->align = LARGER(type->align, align);
	return true;
}

struct tsdl_name *tsdl_parse_word(struct tsdl_parser *parser)
{
	if (parser->lexer.token != TOKEN_WORD) {
		tsdl_unexpected(parser, "a name");
		return NULL;
	}

	struct tsdl_name *name = tsdl_intern(parser, parser->lexer.text);
	tsdl_lex(&parser->lexer);
	return name;
}

static bool parse_number(struct tsdl_parser *parser, uint64_t *number)
{
	const bool negative = !tsdl_accept(parser, "+") && tsdl_accept(parser, "-");

	if (parser->lexer.token != TOKEN_NUMBER)
		return tsdl_unexpected(parser, "a number");
	*number = negative ? -parser->lexer.number : parser->lexer.number;
	tsdl_lex(&parser->lexer);
	return true;
}

bool tsdl_parse_value(struct tsdl_parser *parser, struct tsdl_value *value)
{
	*value = (struct tsdl_value){ 0 };
	if (parser->lexer.token != TOKEN_WORD && parser->lexer.token != TOKEN_STRING)
		return parse_number(parser, &value->number);

	const struct tsdl_name *name = tsdl_intern(parser, parser->lexer.text);
	if (!name)
		return false;
	value->text = name->text;
	value->number = !strcasecmp(value->text, "true");
	tsdl_lex(&parser->lexer);
	return true;
}

enum tsdl_order tsdl_order_of(const struct tsdl_value *value)
{
	const char *text = value->text ?: "";

	if (!strcmp(text, "be") || !strcmp(text, "network"))
		return TSDL_BIG;
	return strcmp(text, "le") != 0 ? TSDL_NATIVE : TSDL_LITTLE;
}

/* The names of a base begin with its letter, as in "hex" and "octal"; "p" is a pointer. */
static uint32_t base_of(const struct tsdl_value *value)
{
	const int letter = value->text ? value->text[0] : 0;

	if (value->number == 16 || (letter && strchr("hxXp", letter)))
		return 16;
	if (value->number == 8 || letter == 'o')
		return 8;
	return value->number == 2 || letter == 'b' ? 2 : 10;
}

/* `path` is "clock.NAME.value". */
static bool map_clock(struct tsdl_parser *parser, struct tsdl_type *type, const char *path)
{
	const char *first = strchr(path, '.'), *last = strrchr(path, '.');
	char name[TSDL_MAX_NAME];

	if (first == last)
		return true;
	snprintf(name, sizeof(name), "%.*s", (int)(last - first - 1), first + 1);
	type->clock = tsdl_intern(parser, name);
	return type->clock;
}

static const struct tsdl_type *parse_scalar(struct tsdl_parser *parser, enum tsdl_kind kind)
{
	struct tsdl_type *type = new_type(parser, kind);
	uint64_t bits = kind == TSDL_STRING ? 8 : 0, align = 0;

	if (!type)
		return NULL;
	for (const bool has_body = tsdl_accept(parser, "{");
	     has_body && !tsdl_accept(parser, "}");) {
		const struct tsdl_name *key = tsdl_parse_word(parser);
		struct tsdl_value value;

		if (!key || !tsdl_expect(parser, "=") || !tsdl_parse_value(parser, &value) ||
		    !tsdl_expect(parser, ";"))
			return NULL;
		if (!strcmp(key->text, "size") || !strcmp(key->text, "exp_dig") ||
		    !strcmp(key->text, "mant_dig"))
			bits += value.number;
		else if (!strcmp(key->text, "align") && kind != TSDL_STRING)
			align = value.number;
		else if (!strcmp(key->text, "signed"))
			type->is_signed = value.number;
		else if (!strcmp(key->text, "byte_order"))
			type->order = tsdl_order_of(&value);
		else if (!strcmp(key->text, "base"))
			type->base = base_of(&value);
		else if (!strcmp(key->text, "encoding"))
			type->is_text = value.text && strcasecmp(value.text, "none") != 0;
		else if (!strcmp(key->text, "map") && !map_clock(parser, type, value.text ?: ""))
			return NULL;
	}
	if (!bits || bits > (kind == TSDL_FLOAT ? 128 : 64))
		return refuse(parser, "a number has no size, or too many bits");
	type->bits = bits;
	return set_align(parser, type, align ?: bits % 8 ? 1 : 8) ? type : NULL;
}

static bool parse_reference(struct tsdl_parser *parser, struct tsdl_type *type)
{
	type->reference = tsdl_parse_word(parser);
	return type->reference;
}

static const struct tsdl_type *parse_dimensions(struct tsdl_parser *parser,
						const struct tsdl_type *element, unsigned depth)
{
	if (!tsdl_accept(parser, "["))
		return element;
	if (depth == TSDL_MAX_DEPTH)
		return refuse(parser, "an array has too many dimensions");

	const bool is_fixed = parser->lexer.token == TOKEN_NUMBER;
	struct tsdl_type *type = new_type(parser, is_fixed ? TSDL_ARRAY : TSDL_SEQUENCE);

	if (!type ||
	    !(is_fixed ? parse_number(parser, &type->count) : parse_reference(parser, type)) ||
	    !tsdl_expect(parser, "]"))
		return NULL;
	type->element = parse_dimensions(parser, element, depth + 1);
	return type->element && add_part(parser, type, type->element) ? type : NULL;
}

static bool parse_members(struct tsdl_parser *parser, struct tsdl_type *type)
{
	struct tsdl_member **link = &type->members;

	while (!tsdl_accept(parser, "}")) {
		const struct tsdl_type *base = tsdl_parse_type(parser);

		if (!base)
			return false;
		do {
			struct tsdl_member *member = tsdl_allocate(parser, sizeof(*member));

			if (!member || !(member->name = tsdl_parse_word(parser)) ||
			    !(member->type = parse_dimensions(parser, base, 0)) ||
			    !add_part(parser, type, member->type))
				return false;
			*link = member;
			link = &member->next;
		} while (tsdl_accept(parser, ","));
		if (!tsdl_expect(parser, ";"))
			return false;
	}
	return true;
}

static const struct tsdl_type *named_type(struct tsdl_parser *parser, const struct tsdl_name *name,
					  enum tsdl_space space)
{
	if (!name || !name->types[space]) {
		fail(parser->error, "usage", "the type '%.40s' is not declared",
		     name ? name->text : "");
		return NULL;
	}
	return name->types[space];
}

static const struct tsdl_type *parse_compound(struct tsdl_parser *parser, enum tsdl_kind kind)
{
	const enum tsdl_space space = kind == TSDL_STRUCT ? TSDL_STRUCTS : TSDL_VARIANTS;
	struct tsdl_type *type = new_type(parser, kind);
	struct tsdl_name *name = NULL;
	uint64_t align;

	if (!type || (parser->lexer.token == TOKEN_WORD && !(name = tsdl_parse_word(parser))))
		return NULL;
	if (kind == TSDL_VARIANT && tsdl_accept(parser, "<") &&
	    !(parse_reference(parser, type) && tsdl_expect(parser, ">")))
		return NULL;
	if (!tsdl_accept(parser, "{")) {
		const struct tsdl_type *known = named_type(parser, name, space);
		const struct tsdl_name *tag = type->reference;

		if (!known || !tag)
			return known;
		*type = *known;
		type->reference = tag;
		return type;
	}
	if (!parse_members(parser, type))
		return NULL;
	if (kind == TSDL_STRUCT && tsdl_accept(parser, "align") &&
	    !(tsdl_expect(parser, "(") && parse_number(parser, &align) &&
	      tsdl_expect(parser, ")") && set_align(parser, type, align)))
		return NULL;
	if (name)
		name->types[space] = type;
	return type;
}

static bool parse_labels(struct tsdl_parser *parser, struct tsdl_type *type)
{
	struct tsdl_label **link = &type->labels;

	for (uint64_t next = 0; !tsdl_accept(parser, "}");) {
		struct tsdl_label *label = tsdl_allocate(parser, sizeof(*label));

		if (parser->lexer.token == TOKEN_STRING)
			parser->lexer.token = TOKEN_WORD;

		struct tsdl_name *name = label ? tsdl_parse_word(parser) : NULL;
		if (!name)
			return false;
		if (tsdl_accept(parser, "=") && !parse_number(parser, &next))
			return false;
		label->first = next;
		if (tsdl_accept(parser, "...") && !parse_number(parser, &next))
			return false;
		label->last = next++;
		label->name = name;

		struct tsdl_label **place = name->labelled == type ? &name->label->next : link;
		label->next = *place;
		*place = label;
		if (place == link)
			link = &label->next;
		name->label = label;
		name->labelled = type;
		if (!tsdl_accept(parser, ","))
			return tsdl_expect(parser, "}");
	}
	return true;
}

static const struct tsdl_type *parse_enum(struct tsdl_parser *parser)
{
	struct tsdl_type *type = new_type(parser, TSDL_INTEGER);
	struct tsdl_name *name = NULL;
	const struct tsdl_type *base;

	if (!type || (parser->lexer.token == TOKEN_WORD && !(name = tsdl_parse_word(parser))))
		return NULL;
	if (tsdl_accept(parser, ":"))
		base = tsdl_parse_type(parser);
	else if (!strcmp(parser->lexer.text, "{"))
		base = named_type(parser, tsdl_intern(parser, "int"), TSDL_ALIASES);
	else
		return named_type(parser, name, TSDL_ENUMS);
	if (!base)
		return NULL;
	if (base->kind != TSDL_INTEGER)
		return refuse(parser, "an enumeration is not based on an integer");
	*type = *base;
	type->labels = NULL;
	if (!tsdl_expect(parser, "{") || !parse_labels(parser, type))
		return NULL;
	if (name)
		name->types[TSDL_ENUMS] = type;
	return type;
}

static bool is_c_type(const char *word)
{
	static const char *const words[] = { "unsigned", "signed", "long",  "short",
					     "int",	 "char",   "double" };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (!strcmp(word, words[i]))
			return true;
	return false;
}

/* One word, or several as in `unsigned long`. */
static struct tsdl_name *parse_alias_name(struct tsdl_parser *parser)
{
	struct tsdl_name *name = tsdl_parse_word(parser);

	while (name && is_c_type(parser->lexer.text)) {
		char joined[64];

		snprintf(joined, sizeof(joined), "%.50s %.10s", name->text, parser->lexer.text);
		name = tsdl_intern(parser, joined);
		tsdl_lex(&parser->lexer);
	}
	return name;
}

static const struct tsdl_type *parse_specifier(struct tsdl_parser *parser)
{
	if (tsdl_accept(parser, "integer"))
		return parse_scalar(parser, TSDL_INTEGER);
	if (tsdl_accept(parser, "floating_point"))
		return parse_scalar(parser, TSDL_FLOAT);
	if (tsdl_accept(parser, "string"))
		return parse_scalar(parser, TSDL_STRING);
	if (tsdl_accept(parser, "struct"))
		return parse_compound(parser, TSDL_STRUCT);
	if (tsdl_accept(parser, "variant"))
		return parse_compound(parser, TSDL_VARIANT);
	if (tsdl_accept(parser, "enum"))
		return parse_enum(parser);

	const struct tsdl_name *name = parse_alias_name(parser);
	return name ? named_type(parser, name, TSDL_ALIASES) : NULL;
}

const struct tsdl_type *tsdl_parse_type(struct tsdl_parser *parser)
{
	if (parser->depth > TSDL_MAX_DEPTH)
		return refuse(parser, "a type is nested too deeply");
	parser->depth++;

	const struct tsdl_type *type = parse_specifier(parser);
	parser->depth--;
	return type;
}

bool tsdl_parse_typealias(struct tsdl_parser *parser)
{
	const struct tsdl_type *type = tsdl_parse_type(parser);
	struct tsdl_name *name;

	if (!type || !tsdl_expect(parser, ":=") || !(name = parse_alias_name(parser)))
		return false;
	name->types[TSDL_ALIASES] = type;
	return true;
}

bool tsdl_parse_typedef(struct tsdl_parser *parser)
{
	const struct tsdl_type *type = tsdl_parse_type(parser);
	struct tsdl_name *name = type ? tsdl_parse_word(parser) : NULL;

	return name && (name->types[TSDL_ALIASES] = parse_dimensions(parser, type, 0));
}
