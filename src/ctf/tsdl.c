#include "ctf/tsdl.h"

#include <ctype.h>
#include <limits.h>
#include <search.h>

#include "base/hash.h"
#include "base/util.h"
#include "ctf/layout.h"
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
	[TSDL_CPU] = "cpu_id",
	[TSDL_ID] = "id",
	[TSDL_TIME] = "timestamp",
};

enum block_kind {
	BLOCK_TRACE,
	BLOCK_STREAM,
	BLOCK_EVENT,
	BLOCK_ENVIRONMENT,
	BLOCK_CLOCK,
	BLOCK_CALLSITE,
	BLOCK_NONE,
};

/* The entries of a block that a reader needs. */
struct block {
	enum block_kind kind;
	struct tsdl_class class;
	uint64_t id, major, frequency, offset, offset_seconds;
	enum tsdl_order order;
	const char *uuid;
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

static struct tsdl_class *find_class(void *const *tree, uint64_t stream, uint64_t event)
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

const struct tsdl_value *tsdl_environment(const struct tsdl *schema, const char *key)
{
	const struct tsdl_name name = { .text = key };
	struct tsdl_name **found = tfind(&name, &schema->names, compare_names);

	return found ? (*found)->environment : NULL;
}

static bool parse_scope(struct tsdl_parser *parser, const char *key, struct block *block)
{
	static const struct {
		enum block_kind kind;
		const char *key;
	} scopes[TSDL_SCOPES] = {
		[TSDL_PACKET_HEADER] = { BLOCK_TRACE, "packet.header" },
		[TSDL_PACKET_CONTEXT] = { BLOCK_STREAM, "packet.context" },
		[TSDL_EVENT_HEADER] = { BLOCK_STREAM, "event.header" },
		[TSDL_STREAM_CONTEXT] = { BLOCK_STREAM, "event.context" },
		[TSDL_EVENT_CONTEXT] = { BLOCK_EVENT, "context" },
		[TSDL_PAYLOAD] = { BLOCK_EVENT, "fields" },
	};
	const struct tsdl_type *type = tsdl_parse_type(parser);

	for (size_t i = 0; i < TSDL_SCOPES; i++)
		if (block->kind == scopes[i].kind && !strcmp(key, scopes[i].key))
			block->class.types[i] = type;
	return type;
}

static bool set_environment(struct tsdl_parser *parser, struct tsdl_name *key,
			    struct tsdl_value value)
{
	struct tsdl_value *copy = tsdl_allocate(parser, sizeof(*copy));

	if (copy) {
		*copy = value;
		key->environment = copy;
	}
	return copy;
}

static bool parse_entry(struct tsdl_parser *parser, struct block *block)
{
	if (tsdl_accept(parser, "typealias"))
		return tsdl_parse_typealias(parser);
	if (tsdl_accept(parser, "typedef"))
		return tsdl_parse_typedef(parser);

	struct tsdl_name *key = tsdl_parse_word(parser);
	struct tsdl_value value;

	if (!key)
		return false;
	if (tsdl_accept(parser, ":="))
		return parse_scope(parser, key->text, block);
	if (!tsdl_expect(parser, "=") || !tsdl_parse_value(parser, &value))
		return false;
	if (block->kind == BLOCK_ENVIRONMENT)
		return set_environment(parser, key, value);
	if (key->role == TSDL_ID)
		block->id = value.number;
	else if (key->role == TSDL_STREAM)
		block->class.stream = value.number;
	else if (key->role == TSDL_UUID)
		block->uuid = value.text;
	else if (!strcmp(key->text, "major"))
		block->major = value.number;
	else if (!strcmp(key->text, "byte_order"))
		block->order = tsdl_order_of(&value);
	else if (!strcmp(key->text, "name"))
		block->class.name = value.text;
	else if (!strcmp(key->text, "loglevel") && !value.text && value.number <= INT_MAX)
		block->class.level = (int)value.number;
	else if (!strcmp(key->text, "freq"))
		block->frequency = value.number;
	else if (!strcmp(key->text, "offset"))
		block->offset = value.number;
	else if (!strcmp(key->text, "offset_s"))
		block->offset_seconds = value.number;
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
	schema->has_uuid = parse_uuid(block->uuid ?: "", schema->uuid);
	schema->is_big_endian = block->order == TSDL_BIG;
	if (!tsdl_compile_trace(parser, block->class.types[TSDL_PACKET_HEADER]))
		return TSDL_INVALID;
	LIST_FOR_EACH(class, schema->classes)
		if (!tsdl_compile_class(parser, class))
			return TSDL_INVALID;
	schema->has_trace = true;
	return TSDL_DECLARED;
}

static bool add_clock(struct tsdl_parser *parser, const struct block *block)
{
	struct tsdl_name *name = tsdl_intern(parser, block->class.name ?: "");
	struct tsdl_clock *clock = name ? tsdl_allocate(parser, sizeof(*clock)) : NULL;
	const uint64_t frequency = block->frequency ?: NS_PER_S;
	/* LTTng's kernel tracer can write a negative offset. */
	const bool is_negative = (int64_t)block->offset < 0;
	const uint64_t cycles = is_negative ? -block->offset : block->offset;
	const uint64_t ns =
		cycles / frequency * NS_PER_S + ctf_cycles_to_ns(frequency, cycles % frequency);

	if (!clock)
		return false;
	clock->frequency = frequency;
	clock->offset_ns = block->offset_seconds * NS_PER_S + (is_negative ? -ns : ns);
	name->clock = clock;
	parser->schema->first_clock = parser->schema->first_clock ?: clock;
	return true;
}

/* Ids far beyond the number of events are left to the tree. */
static bool index_event(struct tsdl_parser *parser, struct tsdl_class *stream,
			const struct tsdl_class *event)
{
	const size_t entry = sizeof(void *), spare = 1024;

	stream->event_count++;
	if (event->event >= stream->id_count) {
		if (event->event > 2 * stream->event_count + spare)
			return true;

		const size_t count = 2 * (event->event + 1);
		const struct tsdl_class **table = tsdl_allocate(parser, count * entry);

		if (!table)
			return false;
		if (stream->by_id)
			memcpy(table, stream->by_id, stream->id_count * entry);
		stream->by_id = table;
		stream->id_count = count;
	}
	stream->by_id[event->event] = event;
	return true;
}

static enum tsdl_result add_class(struct tsdl_parser *parser, struct block *block)
{
	struct tsdl *schema = parser->schema;
	const bool is_event = block->kind == BLOCK_EVENT;
	void **tree = is_event ? &schema->events : &schema->streams;
	struct tsdl_class *stream =
		is_event ? find_class(&schema->streams, block->class.stream, 0) : NULL;

	*(is_event ? &block->class.event : &block->class.stream) = block->id;
	if ((is_event && !stream) || find_class(tree, block->class.stream, block->class.event))
		return TSDL_UNUSABLE;

	struct tsdl_class *class = tsdl_allocate(parser, sizeof(*class));
	if (!class)
		return TSDL_INVALID;
	*class = block->class;
	class->owner = stream;
	if (schema->has_trace && !tsdl_compile_class(parser, class))
		return TSDL_INVALID;
	if (!tsearch(class, tree, compare_classes)) {
		fail_memory(parser->error);
		return TSDL_INVALID;
	}
	class->number = schema->class_count++;
	*(schema->classes ? &schema->last_class->next : &schema->classes) = class;
	schema->last_class = class;
	return !stream || index_event(parser, stream, class) ? TSDL_DECLARED : TSDL_INVALID;
}

static bool parse_declaration(struct tsdl_parser *parser, struct block *block)
{
	static const char *const keywords[BLOCK_NONE] = { "trace", "stream", "event",
							  "env",   "clock",  "callsite" };

	for (block->kind = BLOCK_TRACE; block->kind < BLOCK_NONE; block->kind++)
		if (tsdl_accept(parser, keywords[block->kind]))
			return parse_block(parser, block);
	if (tsdl_accept(parser, "typealias"))
		return tsdl_parse_typealias(parser);
	if (tsdl_accept(parser, "typedef"))
		return tsdl_parse_typedef(parser);
	return tsdl_parse_type(parser);
}

static void add_to_shape(struct tsdl *schema, const char *text, size_t size, const char *uuid)
{
	const char *gap = uuid ? memmem(text, size, uuid, strlen(uuid)) : NULL;
	const size_t before = gap ? (size_t)(gap - text) : size;
	const size_t after = gap ? before + strlen(uuid) : size;
	const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);

	schema->shape = (schema->shape ^ hash_bytes(text, before)) * golden;
	schema->shape = (schema->shape ^ hash_bytes(text + after, size - after)) * golden;
}

enum tsdl_result tsdl_declare(struct tsdl *schema, const char *text, size_t size, size_t *used,
			      struct error *error)
{
	struct tsdl_parser parser = { .schema = schema,
				      .lexer = { .at = text, .end = text + size },
				      .error = error };
	struct block block = { .class.level = -1 };

	tsdl_lex(&parser.lexer);
	if (parser.lexer.token == TOKEN_END)
		return TSDL_BLANK;
	if (!parse_declaration(&parser, &block) || !tsdl_expect(&parser, ";")) {
		/* The last token may be half of one, and half of "..." lexes as two. */
		const size_t left = parser.lexer.end - parser.lexer.at;

		return !left || (left == 1 && *parser.lexer.at == '.') ? TSDL_CUT : TSDL_INVALID;
	}
	*used = parser.lexer.previous_end - text;
	if (block.kind != BLOCK_ENVIRONMENT)
		add_to_shape(schema, text, *used, block.kind == BLOCK_TRACE ? block.uuid : NULL);
	if (block.kind == BLOCK_TRACE)
		return add_trace(&parser, &block);
	if (block.kind == BLOCK_STREAM || block.kind == BLOCK_EVENT)
		return add_class(&parser, &block);
	return block.kind != BLOCK_CLOCK || add_clock(&parser, &block) ? TSDL_DECLARED
								       : TSDL_INVALID;
}

struct borrowing {
	struct tsdl_parser parser;
	bool failed;
};

static void copy_environment(const void *node, VISIT visit, void *context)
{
	const struct tsdl_name *name = *(struct tsdl_name *const *)node;
	struct borrowing *borrowing = context;

	if ((visit != postorder && visit != leaf) || !name->environment)
		return;

	struct tsdl_value value = *name->environment;
	struct tsdl_name *key = tsdl_intern(&borrowing->parser, name->text);
	char *text = value.text ? tsdl_allocate(&borrowing->parser, strlen(value.text) + 1) : NULL;

	if (text)
		value.text = memcpy(text, value.text, strlen(value.text));
	borrowing->failed |=
		!key || value.text != text || !set_environment(&borrowing->parser, key, value);
}

bool tsdl_borrow(struct tsdl *schema, const struct tsdl *original, const struct tsdl *model,
		 struct error *error)
{
	struct borrowing borrowing = { .parser = { .schema = schema, .error = error } };

	*schema = *model;
	schema->is_borrower = true;
	schema->names = schema->blocks = NULL;
	schema->memory = 0;
	schema->text = (struct buffer){ 0 };
	schema->has_uuid = original->has_uuid;
	memcpy(schema->uuid, original->uuid, TSDL_UUID_SIZE);
	twalk_r(original->names, copy_environment, &borrowing);
	return !borrowing.failed;
}

static void leave(void *item)
{
	(void)item;
}

void tsdl_free(struct tsdl *schema)
{
	tdestroy(schema->names, leave);
	if (!schema->is_borrower) {
		tdestroy(schema->streams, leave);
		tdestroy(schema->events, leave);
	}
	while (schema->blocks) {
		void *block = schema->blocks;

		memcpy(&schema->blocks, block, sizeof(void *));
		free(block);
	}
	buffer_free(&schema->text);
	*schema = (struct tsdl){ 0 };
}
