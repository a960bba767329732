#include "ctf/tsdl.h"

#include <ctype.h>
#include <search.h>

#include "base/util.h"
#include "ctf/tsdl_parser.h"

static const char *const role_names[TSDL_ROLES] = {
	[TSDL_MAGIC] = "magic",
	[TSDL_UUID] = "uuid",
	[TSDL_STREAM] = "stream_id",
	[TSDL_INSTANCE] = "stream_instance_id",
	[TSDL_BEGIN] = "timestamp_begin",
	[TSDL_END] = "timestamp_end",
	[TSDL_CONTENT_BITS] = "content_size",
	[TSDL_PACKET_BITS] = "packet_size",
	[TSDL_SEQUENCE_NUMBER] = "packet_seq_num",
	[TSDL_DISCARDED] = "events_discarded",
	[TSDL_ID] = "id",
	[TSDL_TIME] = "timestamp",
};

/* The entries of a `trace`, `stream`, `event` or other block that bear on the layout. */
struct block {
	struct tsdl_class class;
	const struct tsdl_type *packet_header;
	uint64_t id, major;
	enum tsdl_order order;
	struct tsdl_value uuid;
};

void *tsdl_allocate(struct tsdl_parser *parser, size_t size)
{
	struct tsdl *schema = parser->schema;

	schema->memory += size + sizeof(void *);
	if (schema->memory > TSDL_MAX_MEMORY) {
		fail(parser->error, "no-memory", "the declarations need more than 1 GiB");
		return NULL;
	}

	/* The link takes 64 bits on every machine, to keep what follows aligned. */
	uint64_t *block = calloc(1, sizeof(*block) + size);
	if (!block) {
		fail_memory(parser->error);
		return NULL;
	}
	memcpy(block, &schema->blocks, sizeof(void *));
	schema->blocks = block;
	return block + 1;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct tsdl_name *)a)->text, ((const struct tsdl_name *)b)->text);
}

static int compare_classes(const void *left, const void *right)
{
	const struct tsdl_class *a = left, *b = right;

	if (a->stream != b->stream)
		return a->stream < b->stream ? -1 : 1;
	return (a->event > b->event) - (a->event < b->event);
}

struct tsdl_name *tsdl_intern(struct tsdl_parser *parser, const char *text)
{
	const struct tsdl_name key = { .text = text };
	struct tsdl_name **found = tfind(&key, &parser->schema->names, compare_names);

	if (found)
		return *found;

	const size_t size = strlen(text) + 1;
	struct tsdl_name *name = tsdl_allocate(parser, sizeof(*name) + size);

	if (!name)
		return NULL;
	name->text = memcpy(name + 1, text, size);
	for (int role = TSDL_MAGIC; role < TSDL_ROLES; role++)
		if (!strcmp(text, role_names[role]))
			name->role = role;
	if (tsearch(name, &parser->schema->names, compare_names))
		return name;
	fail_memory(parser->error);
	return NULL;
}

static const struct tsdl_class *find_class(void *const *tree, uint64_t stream, uint64_t event)
{
	const struct tsdl_class key = { .stream = stream, .event = event };
	struct tsdl_class **found = tfind(&key, tree, compare_classes);

	return found ? *found : NULL;
}

const struct tsdl_class *tsdl_stream(const struct tsdl *schema, uint64_t stream)
{
	return find_class(&schema->streams, stream, 0);
}

const struct tsdl_class *tsdl_event(const struct tsdl *schema, uint64_t stream, uint64_t event)
{
	return find_class(&schema->events, stream, event);
}

static bool parse_scope(struct tsdl_parser *parser, const char *key, struct block *block)
{
	const struct tsdl_type *type = tsdl_parse_type(parser);

	if (!strcmp(key, "packet.header"))
		block->packet_header = type;
	else if (!strcmp(key, "packet.context"))
		block->class.packet_context = type;
	else if (!strcmp(key, "event.header"))
		block->class.event_header = type;
	else if (!strcmp(key, "event.context") || !strcmp(key, "context"))
		block->class.context = type;
	else if (!strcmp(key, "fields"))
		block->class.fields = type;
	return type;
}

static bool parse_entry(struct tsdl_parser *parser, struct block *block)
{
	if (tsdl_accept(parser, "typealias"))
		return tsdl_parse_typealias(parser);
	if (tsdl_accept(parser, "typedef"))
		return tsdl_parse_typedef(parser);

	const struct tsdl_name *key = tsdl_parse_word(parser);
	struct tsdl_value value;

	if (!key)
		return false;
	if (tsdl_accept(parser, ":="))
		return parse_scope(parser, key->text, block);
	if (!tsdl_expect(parser, "=") || !tsdl_parse_value(parser, &value))
		return false;
	if (key->role == TSDL_ID)
		block->id = value.number;
	else if (key->role == TSDL_STREAM)
		block->class.stream = value.number;
	else if (key->role == TSDL_UUID)
		block->uuid = value;
	else if (!strcmp(key->text, "major"))
		block->major = value.number;
	else if (!strcmp(key->text, "byte_order"))
		block->order = tsdl_order_of(&value);
	return true;
}

static bool parse_block(struct tsdl_parser *parser, struct block *block)
{
	if (!tsdl_expect(parser, "{"))
		return false;
	while (!tsdl_accept(parser, "}"))
		if (!parse_entry(parser, block) || !tsdl_expect(parser, ";"))
			return false;
	return true;
}

static bool parse_uuid(const char *text, uint8_t uuid[TSDL_UUID_SIZE])
{
	for (size_t i = 0; i < TSDL_UUID_SIZE; i++, text += 2) {
		text += *text == '-';
		if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
			return false;
		uuid[i] = strtoul((char[]){ text[0], text[1], '\0' }, NULL, 16);
	}
	return true;
}

static enum tsdl_result add_trace(struct tsdl_parser *parser, const struct block *block)
{
	struct tsdl *schema = parser->schema;

	if (schema->has_trace)
		return TSDL_UNUSABLE;
	if (block->major > 1 || block->order == TSDL_NATIVE) {
		fail(parser->error, "unsupported", "the trace is not CTF 1, or has no byte order");
		return TSDL_INVALID;
	}
	schema->has_trace = true;
	schema->has_uuid = parse_uuid(block->uuid.text, schema->uuid);
	schema->is_big_endian = block->order == TSDL_BIG;
	schema->packet_header = block->packet_header;
	return TSDL_DECLARED;
}

static enum tsdl_result add_class(struct tsdl_parser *parser, void **tree,
				  const struct tsdl_class *class)
{
	if (find_class(tree, class->stream, class->event))
		return TSDL_UNUSABLE;

	struct tsdl_class *copy = tsdl_allocate(parser, sizeof(*copy));
	if (!copy)
		return TSDL_INVALID;
	*copy = *class;
	if (tsearch(copy, tree, compare_classes))
		return TSDL_DECLARED;
	fail_memory(parser->error);
	return TSDL_INVALID;
}

static bool parse_declaration(struct tsdl_parser *parser, struct block *block, bool is_block)
{
	if (is_block || tsdl_accept(parser, "env") || tsdl_accept(parser, "clock") ||
	    tsdl_accept(parser, "callsite"))
		return parse_block(parser, block);
	if (tsdl_accept(parser, "typealias"))
		return tsdl_parse_typealias(parser);
	if (tsdl_accept(parser, "typedef"))
		return tsdl_parse_typedef(parser);
	return tsdl_parse_type(parser);
}

enum tsdl_result tsdl_declare(struct tsdl *schema, const char *text, size_t size, size_t *used,
			      struct error *error)
{
	struct tsdl_parser parser = { .schema = schema,
				      .lexer = { .at = text, .end = text + size },
				      .error = error };
	struct block block = { 0 };

	tsdl_lex(&parser.lexer);
	if (parser.lexer.token == TOKEN_END)
		return TSDL_BLANK;

	const bool is_trace = tsdl_accept(&parser, "trace");
	const bool is_stream = !is_trace && tsdl_accept(&parser, "stream");
	const bool is_event = !is_trace && !is_stream && tsdl_accept(&parser, "event");

	if (!parse_declaration(&parser, &block, is_trace || is_stream || is_event) ||
	    !tsdl_expect(&parser, ";")) {
		/* The last token may be half of one, and half of "..." lexes as two. */
		const size_t left = parser.lexer.end - parser.lexer.at;

		return !left || (left == 1 && *parser.lexer.at == '.') ? TSDL_CUT : TSDL_INVALID;
	}
	*used = parser.lexer.previous_end - text;
	if (is_trace)
		return add_trace(&parser, &block);
	if (is_stream) {
		block.class.stream = block.id;
		return add_class(&parser, &schema->streams, &block.class);
	}
	if (!is_event)
		return TSDL_DECLARED;
	block.class.event = block.id;
	if (!tsdl_stream(schema, block.class.stream))
		return TSDL_UNUSABLE;
	return add_class(&parser, &schema->events, &block.class);
}

static void leave(void *item)
{
	(void)item;
}

void tsdl_free(struct tsdl *schema)
{
	tdestroy(schema->names, leave);
	tdestroy(schema->streams, leave);
	tdestroy(schema->events, leave);
	while (schema->blocks) {
		void *block = schema->blocks;

		memcpy(&schema->blocks, block, sizeof(void *));
		free(block);
	}
	*schema = (struct tsdl){ 0 };
}
