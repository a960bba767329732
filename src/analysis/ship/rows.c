/*
 * The columns are in the order of schema.c. Most classes have the same names in every event, so
 * those are encoded once. The others, with lists, variants or enumerations, are walked.
 */
#include "analysis/ship/rows.h"

#include <endian.h>

#include "analysis/activity/table.h"
#include "analysis/fields.h"

#define CONTEXT_PREFIX "$ctx."
#define CUT_NAME "$cut"

enum {
	MAX_VARINT = 10,
	/* Names make a list many times larger than it is in the trace. */
	MAX_ROW = 64 << 20,
};

enum group {
	INTS,
	UINTS,
	REALS,
	TEXTS,
	GROUPS,
	NO_GROUP = GROUPS,
};

struct class_plan {
	bool is_flat;
	struct buffer prefix; /* The host, the session and the name. */
	const struct ctf_field *pid, *tid, *procname;
	/* Of a flat class: a group's array of names, and the length of its array of values. */
	struct buffer names[GROUPS];
	uint32_t counts[GROUPS];
	const struct ctf_field **fields; /* Group by group. */
};

struct ship_rows_input {
	struct buffer prefix; /* The host and the session. */
	bool is_kernel;
	/* Of a trace of one process. */
	uint32_t pid;
	const char *procname;
	struct class_plan *plans;
	uint32_t capacity;
};

struct ship_rows_scratch {
	const struct ctf_cursor *cursor;
	const struct class_plan *plan;
	bool in_context, in_bytes, is_cut;
	struct buffer names[GROUPS], values[GROUPS], path;
	size_t counts[GROUPS], size;
	/* For each record or list that is open: the size of its path, and its elements so far. */
	struct level {
		size_t path_size, index;
	} levels[TSDL_MAX_DEPTH + 2];
	unsigned depth;
};

static inline char *store_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

static inline char *store_32(char *at, uint32_t value)
{
	value = htole32(value);
	return mempcpy(at, &value, sizeof(value));
}

static inline char *store_64(char *at, uint64_t value)
{
	value = htole64(value);
	return mempcpy(at, &value, sizeof(value));
}

/* Ends a run of stores into reserved room. */
static inline void settle(struct buffer *out, char *at)
{
	*at = '\0';
	out->size = (size_t)(at - out->data);
}

static inline void put_varint(struct buffer *out, uint64_t value)
{
	if (buffer_reserve(out, MAX_VARINT))
		settle(out, store_varint(out->data + out->size, value));
}

static inline void put_64(struct buffer *out, uint64_t value)
{
	if (buffer_reserve(out, sizeof(value)))
		settle(out, store_64(out->data + out->size, value));
}

static inline void put_text(struct buffer *out, const char *text, size_t length)
{
	if (buffer_reserve(out, MAX_VARINT + length))
		settle(out, mempcpy(store_varint(out->data + out->size, length), text, length));
}

static void put_string(struct buffer *out, const char *text)
{
	put_text(out, text ?: "", text ? strlen(text) : 0);
}

/* An array or a sequence of plain unsigned bytes, which is kept as one text. */
static bool is_bytes(const struct ctf_field *field)
{
	const struct tsdl_type *element = field->type->element;

	return field->step == CTF_STEP_PACKED && element->kind == TSDL_INTEGER &&
	       element->bits == 8 && element->align == 8 && !element->is_signed && !element->labels;
}

static enum group group_of(const struct ctf_field *field)
{
	if (field->is_text || is_bytes(field))
		return TEXTS;
	if (field->type->kind == TSDL_INTEGER)
		return field->is_signed ? INTS : UINTS;
	if (field->type->kind == TSDL_FLOAT && (field->bits == 32 || field->bits == 64))
		return REALS;
	return NO_GROUP;
}

static inline uint64_t real_bits(const struct ctf_cursor *cursor, const struct ctf_field *field)
{
	const double real = ctf_real(cursor, field);
	uint64_t bits;

	memcpy(&bits, &real, sizeof(bits));
	return bits;
}

static inline void put_text_field(struct buffer *out, const struct ctf_cursor *cursor,
				  const struct ctf_field *field)
{
	const struct ctf_value *value = &cursor->values[field->slot];
	size_t length = value->number;
	const char *text = field->is_text ? ctf_text(cursor, field, &length)
					  : (const char *)cursor->data + value->position / 8;

	put_text(out, text, length);
}

static bool has_column(const struct class_plan *plan, const struct ctf_field *context)
{
	return context == plan->pid || context == plan->tid || context == plan->procname;
}

static const char *environment_text(const struct tsdl *schema, const char *key)
{
	const struct tsdl_value *value = tsdl_environment(schema, key);

	return value ? value->text : NULL;
}

static struct ship_rows_input *describe_input(struct ship_rows *rows,
					      const struct ctf_input *source)
{
	struct ship_rows_input *inputs =
		activity_grow(rows->inputs, &rows->input_capacity, source->number, sizeof(*inputs));

	if (!inputs)
		return NULL;
	rows->inputs = inputs;

	struct ship_rows_input *input = &inputs[source->number];
	const struct tsdl_value *pid = tsdl_environment(source->schema, "vpid");

	input->is_kernel = !strcmp(environment_text(source->schema, "domain") ?: "", "kernel");
	input->pid = pid && !pid->text ? (uint32_t)pid->number : 0;
	input->procname = environment_text(source->schema, "procname");
	put_string(&input->prefix, environment_text(source->schema, "hostname"));
	put_string(&input->prefix, environment_text(source->schema, "trace_name"));
	return input->prefix.failed ? NULL : input;
}

/* A context, or else a field of a crash, which says whose it is even where there are none. */
static const struct ctf_field *find_owner(const struct tsdl_class *event, const char *context,
					  const char *in_crash, bool is_text)
{
	const struct ctf_field *field =
		ctf_find_member(event->scopes[TSDL_STREAM_CONTEXT], context)
			?: ctf_find_member(event->scopes[TSDL_EVENT_CONTEXT], context);

	if (!field && event->name && !strcmp(event->name, "furrow:crash"))
		field = ctf_find_member(event->scopes[TSDL_PAYLOAD], in_crash);
	if (!field || is_text)
		return field && field->is_text ? field : NULL;
	return field->type->kind == TSDL_INTEGER ? field : NULL;
}

/* Adds the fields of one group to a plan, which is not flat if it meets any other sort. */
static bool plan_group(struct class_plan *plan, const struct tsdl_class *event, enum group group,
		       size_t *used)
{
	AUTO_BUFFER struct buffer names = { 0 };

	for (int scope = TSDL_STREAM_CONTEXT; scope <= TSDL_PAYLOAD; scope++) {
		const char *prefix = scope == TSDL_PAYLOAD ? "" : CONTEXT_PREFIX;

		if (!event->scopes[scope])
			continue;
		CTF_FOR_EACH_MEMBER(field, event->scopes[scope]) {
			const char *name = ctf_bare_name(field->name);

			if (group_of(field) == NO_GROUP || field->type->labels)
				plan->is_flat = false;
			if (group_of(field) != group || (*prefix && has_column(plan, field)))
				continue;
			put_varint(&names, strlen(prefix) + strlen(name));
			buffer_printf(&names, "%s%s", prefix, name);
			plan->fields[(*used)++] = field;
			plan->counts[group]++;
		}
	}
	put_varint(&plan->names[group], plan->counts[group]);
	buffer_append(&plan->names[group], names.data, names.size);
	put_varint(&plan->names[group], plan->counts[group]);
	return !names.failed && !plan->names[group].failed;
}

static void free_plan(struct class_plan *plan)
{
	buffer_free(&plan->prefix);
	for (int group = 0; group < GROUPS; group++)
		buffer_free(&plan->names[group]);
	free((void *)plan->fields);
	*plan = (struct class_plan){ 0 };
}

static const struct class_plan *make_plan(struct ship_rows_input *input,
					  const struct tsdl_class *event)
{
	struct class_plan *plans =
		activity_grow(input->plans, &input->capacity, event->number, sizeof(*plans));
	size_t most = 1, used = 0;

	if (!plans)
		return NULL;
	input->plans = plans;

	struct class_plan *plan = &plans[event->number];

	/* The kernel's own events name threads by their ids outside any namespace. */
	if (input->is_kernel) {
		plan->pid = find_owner(event, "pid", "pid", false);
		plan->tid = find_owner(event, "tid", "tid", false);
	}
	if (!plan->pid && !plan->tid) {
		plan->pid = find_owner(event, "vpid", "pid", false);
		plan->tid = find_owner(event, "vtid", "tid", false);
	}
	plan->procname = find_owner(event, "procname", "procname", true);
	buffer_append(&plan->prefix, input->prefix.data, input->prefix.size);
	put_string(&plan->prefix, event->name);

	for (int scope = TSDL_STREAM_CONTEXT; scope <= TSDL_PAYLOAD; scope++)
		most += event->scopes[scope] ? event->scopes[scope]->span : 0;
	plan->fields = (const struct ctf_field **)calloc(most, sizeof(const struct ctf_field *));
	plan->is_flat = true;

	bool is_whole = plan->fields && !plan->prefix.failed;

	for (int group = 0; group < GROUPS; group++)
		is_whole = is_whole && plan_group(plan, event, group, &used);
	if (is_whole)
		return plan;
	free_plan(plan);
	return NULL;
}

static void put_flat(const struct class_plan *plan, const struct ctf_cursor *cursor,
		     struct buffer *out)
{
	const struct ctf_field *const *field = plan->fields;
	size_t room = 0;

	for (int group = 0; group < GROUPS; group++)
		room += plan->names[group].size + plan->counts[group] * sizeof(uint64_t);
	if (!buffer_reserve(out, room))
		return;

	char *at = out->data + out->size;

	for (int group = 0; group < TEXTS; group++) {
		at = mempcpy(at, plan->names[group].data, plan->names[group].size);
		for (uint32_t i = 0; i < plan->counts[group]; i++, field++)
			at = store_64(at, group == REALS ? real_bits(cursor, *field)
							 : ctf_number(cursor, *field));
	}
	settle(out, mempcpy(at, plan->names[TEXTS].data, plan->names[TEXTS].size));
	for (uint32_t i = 0; i < plan->counts[TEXTS]; i++)
		put_text_field(out, cursor, *field++);
}

/* Makes the path that of a value in the innermost record or list. */
static void extend_path(struct ship_rows_scratch *scratch, const char *name)
{
	struct level *level = &scratch->levels[scratch->depth];
	char index[sizeof("[18446744073709551615]")], *end = index + sizeof(index), *at = end;

	scratch->path.size = level->path_size;
	if (name) {
		buffer_append(&scratch->path, ".", scratch->depth ? 1 : 0);
		buffer_append(&scratch->path, name, strlen(name));
		return;
	}
	*--at = ']';
	for (size_t left = level->index++; left || at == end - 1; left /= 10)
		*--at = (char)('0' + left % 10);
	*--at = '[';
	buffer_append(&scratch->path, at, (size_t)(end - at));
}

/* Names the next value of a group after the path, and gives the buffer to put it into. */
static struct buffer *add_value(struct ship_rows_scratch *scratch, enum group group)
{
	put_text(&scratch->names[group], scratch->path.data ?: "", scratch->path.size);
	scratch->counts[group]++;
	scratch->size += scratch->path.size + sizeof(uint64_t);
	return &scratch->values[group];
}

static void add_integer(struct ship_rows_scratch *scratch, enum group group,
			const struct fields_value *value)
{
	put_64(add_value(scratch, group), value->number);
	for (const struct tsdl_label *label = fields_next_label(value, NULL); label;
	     label = fields_next_label(value, label)) {
		put_string(add_value(scratch, TEXTS), label->name->text);
		scratch->size += strlen(label->name->text);
	}
}

static void visit(void *context, const struct fields_value *value)
{
	struct ship_rows_scratch *scratch = context;

	if (scratch->in_bytes) {
		scratch->in_bytes = value->kind != FIELDS_LIST_END;
		return;
	}
	scratch->is_cut |= scratch->size > MAX_ROW || scratch->depth > TSDL_MAX_DEPTH;
	if (scratch->is_cut || (scratch->in_context && has_column(scratch->plan, value->field)))
		return;
	if (value->kind == FIELDS_RECORD_END || value->kind == FIELDS_LIST_END) {
		scratch->depth--;
		return;
	}
	extend_path(scratch, value->name);

	const enum group group = group_of(value->field);

	if (group == TEXTS) {
		put_text_field(add_value(scratch, group), scratch->cursor, value->field);
		scratch->in_bytes = value->kind == FIELDS_LIST;
	} else if (group == REALS) {
		put_64(add_value(scratch, group), real_bits(scratch->cursor, value->field));
	} else if (group != NO_GROUP) {
		add_integer(scratch, group, value);
	} else if (value->kind != FIELDS_UNKNOWN) {
		scratch->levels[++scratch->depth] = (struct level){ scratch->path.size, 0 };
	}
}

static void begin_path(struct ship_rows_scratch *scratch, const char *text)
{
	scratch->path.size = 0;
	buffer_append(&scratch->path, text, strlen(text));
	scratch->levels[0].path_size = scratch->path.size;
	scratch->depth = 0;
}

static bool put_walked(struct ship_rows *rows, const struct class_plan *plan,
		       struct ctf_cursor *cursor, struct buffer *out)
{
	if (!rows->scratch)
		rows->scratch = calloc(1, sizeof(*rows->scratch));

	struct ship_rows_scratch *scratch = rows->scratch;

	if (!scratch)
		return false;
	scratch->cursor = cursor;
	scratch->plan = plan;
	scratch->size = 0;
	scratch->in_bytes = scratch->is_cut = false;
	for (int group = 0; group < GROUPS; group++)
		scratch->counts[group] = scratch->names[group].size = scratch->values[group].size =
			0;
	for (int scope = TSDL_STREAM_CONTEXT; scope <= TSDL_PAYLOAD; scope++) {
		scratch->in_context = scope != TSDL_PAYLOAD;
		begin_path(scratch, scratch->in_context ? CONTEXT_PREFIX : "");
		if (!fields_walk(cursor, scope, visit, scratch))
			scratch->is_cut = true;
	}
	if (scratch->is_cut) {
		begin_path(scratch, CUT_NAME);
		put_64(add_value(scratch, UINTS), 1);
		rows->cut++;
	}
	for (int group = 0; group < GROUPS; group++) {
		const struct buffer *names = &scratch->names[group];
		const struct buffer *values = &scratch->values[group];

		if (names->failed || values->failed)
			return false;
		put_varint(out, scratch->counts[group]);
		buffer_append(out, names->data, names->size);
		put_varint(out, scratch->counts[group]);
		buffer_append(out, values->data, values->size);
	}
	return !scratch->path.failed;
}

/* The columns that both tables begin with. It reserves room for three more numbers. */
static inline char *begin_row(const struct buffer *prefix, const struct ctf_item *item,
			      uint64_t stream, uint64_t seq, struct buffer *out)
{
	if (!buffer_reserve(out, prefix->size + 7 * sizeof(uint64_t)))
		return NULL;

	char *at = mempcpy(out->data + out->size, prefix->data, prefix->size);

	at = store_64(at, (uint64_t)item->time);
	at = store_32(at, (uint32_t)item->cpu);
	at = store_64(at, stream);
	return store_64(at, seq);
}

static bool put_loss(const struct ship_rows_input *input, const struct ctf_item *item,
		     uint64_t stream, uint64_t seq, struct buffer *out)
{
	char *at = begin_row(&input->prefix, item, stream, seq, out);

	if (!at)
		return false;
	at = store_64(at, (uint64_t)item->until);
	at = store_64(at, item->kind == CTF_ITEM_LOST_EVENTS ? item->count : 0);
	settle(out, store_64(at, item->kind == CTF_ITEM_LOST_PACKETS ? item->count : 0));
	return true;
}

bool ship_rows_append(struct ship_rows *rows, const struct ctf_item *item, uint64_t stream,
		      uint64_t seq, struct buffer *out)
{
	const size_t number = item->input->number;
	struct ship_rows_input *input =
		LIKELY(number < rows->input_capacity && rows->inputs[number].prefix.size)
			? &rows->inputs[number]
			: describe_input(rows, item->input);

	if (!input)
		return false;
	if (UNLIKELY(item->kind != CTF_ITEM_EVENT))
		return put_loss(input, item, stream, seq, out);

	struct ctf_cursor *cursor = item->cursor;
	const size_t class = cursor->event->number;
	const struct class_plan *plan =
		LIKELY(class < input->capacity && input->plans[class].fields)
			? &input->plans[class]
			: make_plan(input, cursor->event);
	char *at = plan ? begin_row(&plan->prefix, item, stream, seq, out) : NULL;

	if (!at)
		return false;
	at = store_32(at, plan->pid ? (uint32_t)ctf_number(cursor, plan->pid) : input->pid);
	settle(out, store_32(at, plan->tid ? (uint32_t)ctf_number(cursor, plan->tid) : 0));
	if (plan->procname)
		put_text_field(out, cursor, plan->procname);
	else
		put_string(out, input->procname);
	if (LIKELY(plan->is_flat))
		put_flat(plan, cursor, out);
	else if (!put_walked(rows, plan, cursor, out))
		return false;
	return !out->failed;
}

void ship_rows_free(struct ship_rows *rows)
{
	for (uint32_t i = 0; i < rows->input_capacity; i++) {
		struct ship_rows_input *input = &rows->inputs[i];

		for (uint32_t class = 0; class < input->capacity; class ++)
			free_plan(&input->plans[class]);
		free(input->plans);
		buffer_free(&input->prefix);
	}
	free(rows->inputs);
	if (rows->scratch) {
		for (int group = 0; group < GROUPS; group++) {
			buffer_free(&rows->scratch->names[group]);
			buffer_free(&rows->scratch->values[group]);
		}
		buffer_free(&rows->scratch->path);
		free(rows->scratch);
	}
	*rows = (struct ship_rows){ 0 };
}
