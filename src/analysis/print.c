/* Each class becomes a list of pieces: a literal, and then the value of a field. */
#include "analysis/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "analysis/print_value.h"
#include "base/util.h"

#define PLAIN "\033[0m"
#define TIME_COLOUR "\033[33m"
#define EVENT_COLOUR "\033[1;35m"
#define NAME_COLOUR "\033[36m"
#define VALUE_COLOUR "\033[1m"

enum {
	/* Literals are copied in blocks of this size, so both sides have that much to spare. */
	BLOCK = 32,
	/* Enough for a block, and the time with its delta or any one number with its colours. */
	SLACK = BLOCK + 2 * PRINT_MAX_NUMBER,
};

enum piece_kind {
	PIECE_LITERAL,
	PIECE_INTEGER,
	PIECE_REAL,
	PIECE_TEXT,
	PIECE_LABELS,
	PIECE_SYMBOL,  /* Its field is the address, or the array of which that is the element. */
	PIECE_ARRAY,   /* The pieces of an element follow. */
	PIECE_VARIANT, /* An option follows for each of its own. */
	PIECE_OPTION,  /* Its pieces follow. */
	PIECE_UNPRINTABLE,
};

struct piece {
	enum piece_kind kind;
	uint32_t span; /* With the pieces that belong to it. */
	uint32_t offset, length;
	const struct ctf_field *field;
};

struct print_class {
	struct buffer pieces, literals;
};

struct builder {
	const struct printer *printer;
	struct print_class *class;
	size_t taken;			/* The literals that belong to a piece. */
	const struct ctf_field *member; /* The innermost one that is being added. */
};

/* A line being written, with room up to `end`. The size of `out` is still that before the line. */
struct line {
	const struct printer *printer;
	struct ctf_cursor *cursor;
	const char *literals;
	struct buffer *out;
	char *end;
};

static void add(struct builder *builder, const char *text)
{
	buffer_append(&builder->class->literals, text, strlen(text));
}

static void add_colour(struct builder *builder, const char *colour)
{
	if (builder->printer->colour)
		add(builder, colour);
}

static void add_name(struct builder *builder, const char *name)
{
	struct buffer *literals = &builder->class->literals;
	const size_t length = strlen(name);

	if (buffer_reserve(literals, length * PRINT_MAX_ESCAPE))
		literals->size = print_name(literals->data + literals->size, name, length,
					    builder->printer->for_terminal) -
				 literals->data;
}

/* Returns where the piece is, for close_piece(). */
static size_t add_piece(struct builder *builder, enum piece_kind kind,
			const struct ctf_field *field)
{
	struct print_class *class = builder->class;
	const struct piece piece = { kind, 1, builder->taken, class->literals.size - builder->taken,
				     field };

	builder->taken = class->literals.size;
	buffer_append(&class->pieces, &piece, sizeof(piece));
	return class->pieces.size / sizeof(piece) - 1;
}

static void close_piece(struct builder *builder, size_t index)
{
	struct buffer *pieces = &builder->class->pieces;

	if (builder->taken < builder->class->literals.size)
		add_piece(builder, PIECE_LITERAL, NULL);
	if (!pieces->failed)
		((struct piece *)pieces->data)[index].span =
			pieces->size / sizeof(struct piece) - index;
}

static void add_value(struct builder *builder, enum piece_kind kind, const struct ctf_field *field)
{
	const char *quote = kind == PIECE_TEXT ? "\"" : "";

	add_colour(builder, VALUE_COLOUR);
	add(builder, quote);
	add_piece(builder, kind, field);
	add(builder, quote);
	add_colour(builder, PLAIN);
}

/* babeltrace2 leaves out what only describes the packet or a clock, and structures of only that. */
static bool is_shown(const struct ctf_field *field)
{
	if (field->type->kind == TSDL_INTEGER)
		return !field->type->clock &&
		       (field->role < TSDL_BEGIN || field->role > TSDL_DISCARDED);
	if (field->step != CTF_STEP_STRUCT || field->span == 1)
		return true;
	CTF_FOR_EACH_MEMBER(member, field) {
		if (is_shown(member))
			return true;
	}
	return false;
}

static void add_field(struct builder *builder, const struct ctf_field *field);

static void add_members(struct builder *builder, const struct ctf_field *field)
{
	const char *separator = " ";

	add(builder, "{");
	CTF_FOR_EACH_MEMBER(member, field) {
		if (!is_shown(member))
			continue;
		add(builder, TAKE(separator, ", "));
		add_colour(builder, NAME_COLOUR);
		add_name(builder, ctf_bare_name(member->name));
		add_colour(builder, PLAIN);
		add(builder, " = ");
		builder->member = member;
		add_field(builder, member);
	}
	add(builder, " }");
}

static void add_options(struct builder *builder, const struct ctf_field *field)
{
	add(builder, "{ ");

	const size_t variant = add_piece(builder, PIECE_VARIANT, field);
	CTF_FOR_EACH_MEMBER(option, field) {
		const size_t index = add_piece(builder, PIECE_OPTION, option);

		add_field(builder, option);
		close_piece(builder, index);
	}
	close_piece(builder, variant);
	add(builder, " }");
}

static void add_symbol(struct builder *builder, const struct ctf_field *field)
{
	const struct ctf_field *member = builder->member;

	if (builder->printer->holds_addresses && member && field->bits >= 32 &&
	    (field == member || (field == member + 1 && member->type->element)) &&
	    builder->printer->holds_addresses(ctf_bare_name(member->name)))
		add_piece(builder, PIECE_SYMBOL, member);
}

static void add_field(struct builder *builder, const struct ctf_field *field)
{
	const enum tsdl_kind kind = field->type->kind;

	if (field->is_text) {
		add_value(builder, PIECE_TEXT, field);
	} else if (kind == TSDL_FLOAT) {
		add_value(builder,
			  field->bits == 32 || field->bits == 64 ? PIECE_REAL : PIECE_UNPRINTABLE,
			  field);
	} else if (kind == TSDL_INTEGER && !field->type->labels) {
		add_value(builder, PIECE_INTEGER, field);
		add_symbol(builder, field);
	} else if (kind == TSDL_INTEGER) {
		add(builder, "( ");
		add_value(builder, PIECE_LABELS, field);
		add(builder, " : container = ");
		add_value(builder, PIECE_INTEGER, field);
		add(builder, " )");
	} else if (kind == TSDL_STRUCT) {
		add_members(builder, field);
	} else if (kind == TSDL_VARIANT) {
		add_options(builder, field);
	} else {
		add(builder, "[");

		const size_t index = add_piece(builder, PIECE_ARRAY, field);
		add_field(builder, field + 1);
		close_piece(builder, index);
		add(builder, " ]");
	}
}

static void add_origin(struct builder *builder, const struct tsdl *schema)
{
	const struct tsdl_value *host = tsdl_environment(schema, "hostname");
	const struct tsdl_value *process = tsdl_environment(schema, "procname");
	const struct tsdl_value *pid = tsdl_environment(schema, "vpid");
	const char *separator = "";

	if (host && host->text) {
		add_name(builder, host->text);
		separator = ":";
	}
	if (process && process->text) {
		add(builder, TAKE(separator, ":"));
		add_name(builder, process->text);
	}
	if (pid && !pid->text)
		buffer_printf(&builder->class->literals, "%s(%" PRId64 ")", TAKE(separator, ":"),
			      (int64_t)pid->number);
	add(builder, *separator ? " " : "");
}

static void free_class(struct print_class *class)
{
	if (class) {
		buffer_free(&class->pieces);
		buffer_free(&class->literals);
	}
	free(class);
}

static struct print_class *build(const struct printer *printer, const struct ctf_cursor *cursor)
{
	const struct tsdl_class *event = cursor->event;
	struct print_class *class = calloc(1, sizeof(*class));
	struct builder builder = { .printer = printer, .class = class };
	const char *separator = "";

	if (!class)
		return NULL;
	add_origin(&builder, cursor->schema);
	add_colour(&builder, EVENT_COLOUR);
	add_name(&builder, event->name ?: "<unknown>");
	add_colour(&builder, PLAIN);
	add(&builder, ": ");
	for (size_t scope = TSDL_PACKET_CONTEXT; scope < TSDL_SCOPES; scope++) {
		if (scope == TSDL_EVENT_HEADER || !event->scopes[scope] ||
		    !is_shown(event->scopes[scope]))
			continue;
		add(&builder, TAKE(separator, ", "));
		add_field(&builder, event->scopes[scope]);
	}
	add(&builder, "\n");
	add_piece(&builder, PIECE_LITERAL, NULL);
	if (buffer_reserve(&class->literals, BLOCK) && !class->pieces.failed)
		return class;
	free_class(class);
	return NULL;
}

static const struct print_class *class_of(const struct printer *printer, struct print_cache *cache,
					  const struct ctf_cursor *cursor)
{
	const size_t number = cursor->event->number, entry = sizeof(void *);

	if (number >= cache->count) {
		const size_t count = 2 * cursor->schema->class_count;
		struct print_class **classes = reallocarray(cache->classes, count, entry);

		if (!classes)
			return NULL;
		memset(classes + cache->count, 0, (count - cache->count) * entry);
		*cache = (struct print_cache){ classes, count };
	}
	if (!cache->classes[number])
		cache->classes[number] = build(printer, cursor);
	return cache->classes[number];
}

void print_cache_free(struct print_cache *cache)
{
	for (size_t i = 0; i < cache->count; i++)
		free_class(cache->classes[i]);
	free(cache->classes);
	*cache = (struct print_cache){ 0 };
}

/* From here on, a function takes the end of the line and returns the new one, or null. */

static char *grow(struct line *line, const char *at, size_t more)
{
	struct buffer *out = line->out;
	const size_t length = at - out->data - out->size;
	const uint64_t most = 4 * MIB + 64 * line->cursor->position;

	if (length > most)
		return NULL;
	/* Growing puts a terminator at the buffer's size. */
	out->size += length;
	buffer_reserve(out, more);
	out->size -= length;
	if (out->failed)
		return NULL;
	/* A large buffer must not hide that the line is too long. */
	line->end = out->data + SMALLER(out->capacity - 1, out->size + most + more);
	return out->data + out->size + length;
}

static inline char *make_room(struct line *line, char *at, size_t more)
{
	return LIKELY(more + SLACK <= (size_t)(line->end - at)) ? at : grow(line, at, more + SLACK);
}

static char *put_text(struct line *line, char *at, const char *text, size_t length)
{
	at = make_room(line, at, length * PRINT_MAX_ESCAPE);
	return at ? print_escaped(at, text, length, line->printer->for_terminal) : NULL;
}

/* A name comes once, though several of its ranges may hold the number. */
static char *put_labels(struct line *line, char *at, const struct ctf_field *field)
{
	const uint64_t number = ctf_number(line->cursor, field);
	const struct tsdl_name *last = NULL;

	LIST_FOR_EACH(label, field->type->labels) {
		if (label->name == last || !ctf_in_range(number, label->first, label->last))
			continue;
		at = stpcpy(at, TAKE(last, label->name) ? ", \"" : "\"");
		at = put_text(line, at, label->name->text, strlen(label->name->text));
		if (!at)
			return NULL;
		*at++ = '"';
	}
	return last ? at : stpcpy(at, "<unknown>");
}

static char *put_symbol(struct line *line, char *at, const struct ctf_field *member)
{
	const struct printer *printer = line->printer;
	const char *name = printer->name_address(
		printer->context, ctf_bare_name(member->name),
		ctf_number(line->cursor, member->type->element ? member + 1 : member));

	if (!name)
		return at;
	at = put_text(line, stpcpy(at, " <"), name, strlen(name));
	return at ? stpcpy(at, ">") : NULL;
}

static char *put_pieces(struct line *line, char *at, const struct piece *piece,
			const struct piece *end);

static char *put_elements(struct line *line, char *at, const struct piece *array)
{
	const struct ctf_value value = line->cursor->values[array->field->slot];
	uint64_t position = value.position;

	for (uint64_t i = 0; at && i < value.number; i++) {
		if (!ctf_read_element(line->cursor, array->field, &position) ||
		    !(at = make_room(line, at, 0)))
			return NULL;
		*at = ',';
		at = print_decimal(mempcpy(at + (i > 0), " [", 2), i);
		at = put_pieces(line, mempcpy(at, "] = ", 4), array + 1, array + array->span);
	}
	return at;
}

static char *put_option(struct line *line, char *at, const struct piece *variant)
{
	const struct ctf_field *chosen = variant->field + ctf_number(line->cursor, variant->field);

	for (const struct piece *option = variant + 1; option < variant + variant->span;
	     option += option->span)
		if (option->field == chosen)
			return put_pieces(line, at, option + 1, option + option->span);
	return NULL;
}

static char *put_pieces(struct line *line, char *at, const struct piece *piece,
			const struct piece *end)
{
	const struct ctf_cursor *cursor = line->cursor;

	for (; at && piece < end; piece += piece->span) {
		const char *text = line->literals + piece->offset;
		size_t length = piece->length;

		if (!(at = make_room(line, at, length)))
			break;
		for (size_t done = 0; done < length; done += BLOCK)
			memcpy(at + done, text + done, BLOCK);
		at += length;

		switch (piece->kind) {
		case PIECE_LITERAL:
			break;
		case PIECE_INTEGER:
			at = print_integer(at, piece->field, ctf_number(cursor, piece->field));
			break;
		case PIECE_REAL:
			at = print_real(at, ctf_real(cursor, piece->field));
			break;
		case PIECE_TEXT:
			text = ctf_text(cursor, piece->field, &length);
			at = put_text(line, at, text, length);
			break;
		case PIECE_LABELS:
			at = put_labels(line, at, piece->field);
			break;
		case PIECE_SYMBOL:
			at = put_symbol(line, at, piece->field);
			break;
		case PIECE_ARRAY:
			at = put_elements(line, at, piece);
			break;
		case PIECE_VARIANT:
			at = put_option(line, at, piece);
			break;
		default:
			return NULL;
		}
	}
	return at;
}

static char *put_seconds(char *at, uint64_t ns)
{
	at = print_decimal(at, ns / NS_PER_S);
	*at++ = '.';
	return print_nine_digits(at, ns % NS_PER_S);
}

static char *put_time_of_day(struct printer *printer, char *at, uint64_t ns)
{
	const time_t second = (time_t)(ns / NS_PER_S);

	if (second != printer->second || !printer->time_of_day[0]) {
		struct tm local;

		if (!localtime_r(&second, &local) || !strftime(at, PRINT_MAX_NUMBER, "%T", &local))
			return put_seconds(at, ns);
		memcpy(printer->time_of_day, at, sizeof(printer->time_of_day));
		printer->second = second;
	}
	at = mempcpy(at, printer->time_of_day, sizeof(printer->time_of_day));
	*at++ = '.';
	return print_nine_digits(at, ns % NS_PER_S);
}

static char *put_time(struct printer *printer, char *at, int64_t time)
{
	*at++ = '[';
	if (printer->colour)
		at = stpcpy(at, TIME_COLOUR);
	*at = '-';
	at = time < 0 ? put_seconds(at + 1, -(uint64_t)time) : put_time_of_day(printer, at, time);
	if (printer->colour)
		at = stpcpy(at, PLAIN);
	at = stpcpy(at, "] (+");
	at = printer->has_time ? put_seconds(at, (uint64_t)time - (uint64_t)printer->time)
			       : stpcpy(at, "?.?????????");
	return stpcpy(at, ") ");
}

bool print_event(struct printer *printer, struct print_cache *cache, struct ctf_cursor *cursor,
		 struct buffer *out)
{
	const struct print_class *class = class_of(printer, cache, cursor);

	out->failed |= !class;
	if (!class || !buffer_reserve(out, SLACK))
		return false;

	const struct piece *pieces = (const struct piece *)class->pieces.data;
	const int64_t time = ctf_wall_time(cursor);
	char *at = out->data + out->size;
	struct line line = { printer, cursor, class->literals.data, out,
			     at + SMALLER(out->capacity - 1 - out->size, MIB) };

	if (cursor->stream->time)
		at = put_time(printer, at, time);
	at = put_pieces(&line, at, pieces, pieces + class->pieces.size / sizeof(*pieces));
	if (at)
		out->size = at - out->data;
	if (at && cursor->stream->time) {
		printer->time = time;
		printer->has_time = true;
	}
	out->data[out->size] = '\0';
	return at;
}
