#include "kernel/feed_contexts.h"

#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "kernel/feed.h"

// clang-format off
#define NUMBER(member, sign) \
	{ { .name = #member, .type = FURROW_TYPE_##sign, .size = sizeof(uint32_t) }, \
	  offsetof(struct feed_context_values, task.member) }
// clang-format on

static const struct type {
	struct furrow_field field;
	uint32_t source;
} types[FEED_CONTEXT_TYPES] = {
	NUMBER(pid, SIGNED),
	NUMBER(tid, SIGNED),
	{ { "procname", FURROW_SHAPE_ARRAY, FURROW_TYPE_SIGNED, 1, FURROW_FLAG_TEXT,
	    KERNEL_TASK_NAME_SIZE, NULL },
	  offsetof(struct feed_context_values, task.name) },
	NUMBER(ppid, SIGNED),
	NUMBER(vpid, SIGNED),
	NUMBER(vtid, SIGNED),
	NUMBER(uid, UNSIGNED),
	NUMBER(gid, UNSIGNED),
	NUMBER(vuid, UNSIGNED),
	NUMBER(vgid, UNSIGNED),
};

static const struct type *find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (!strcasecmp(name, types[i].field.name))
			return &types[i];
	return NULL;
}

bool kernel_check_context(const char *name, struct error *error)
{
	AUTO_BUFFER struct buffer names = { 0 };

	if (find(name))
		return true;
	for (size_t i = 0; i < COUNT_OF(types); i++)
		buffer_printf(&names, "%s%s", i ? ", " : "", types[i].field.name);
	if (names.failed)
		return fail_memory(error);
	return fail(error, "no-context", "kernel events have no context \"%.128s\"; they have %s",
		    name, names.data);
}

static void need(struct feed_contexts *contexts, const struct type *type)
{
	for (size_t i = 0; i < contexts->needed_count; i++)
		if (contexts->needed[i] == type->field.name)
			return;
	contexts->needed[contexts->needed_count++] = type->field.name;
}

bool feed_contexts_add(struct feed_contexts *contexts, const char *name, struct error *error)
{
	const struct type *type = find(name);

	if (!type)
		return kernel_check_context(name, error);
	for (uint32_t i = 0; i < contexts->count; i++)
		if (contexts->sources[i] == type->source)
			return true;
	need(contexts, type);
	contexts->fields[contexts->count] = type->field;
	contexts->places[contexts->count] = contexts->size;
	contexts->sources[contexts->count++] = type->source;
	contexts->size += type->field.size * LARGER(type->field.count, 1);
	return true;
}

void feed_contexts_write(const struct feed_contexts *contexts,
			 const struct feed_context_values *values, char *record)
{
	for (uint32_t i = 0; i < contexts->count; i++) {
		const char *value = (const char *)values + contexts->sources[i];

		if (contexts->fields[i].count)
			memcpy(record + contexts->places[i], value, KERNEL_TASK_NAME_SIZE);
		else
			memcpy(record + contexts->places[i], value, sizeof(uint32_t));
	}
}

bool feed_contexts_find(void *contexts, const char *name, struct furrow_field *field,
			uint32_t *offset)
{
	static const struct type cpu = {
		{ .name = "cpu_id", .type = FURROW_TYPE_SIGNED, .size = sizeof(int32_t) },
		offsetof(struct feed_context_values, cpu)
	};
	const struct type *type = strcmp(name, cpu.field.name) ? find(name) : &cpu;

	if (!type)
		return false;
	if (type != &cpu)
		need(contexts, type);
	*field = type->field;
	*offset = type->source;
	return true;
}
