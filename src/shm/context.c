#include "shm/context.h"

#include <string.h>

const struct context_type context_types[] = {
	{ { .name = "vpid", .type = FURROW_TYPE_SIGNED, .size = 4 },
	  offsetof(struct identity, pid) },
	{ { .name = "vtid", .type = FURROW_TYPE_SIGNED, .size = 4 },
	  offsetof(struct identity, tid) },
	{ { "procname", FURROW_SHAPE_ARRAY, FURROW_TYPE_SIGNED, 1, FURROW_FLAG_TEXT, 16, NULL },
	  offsetof(struct identity, name) },
	{ { 0 }, 0 },
};

const struct context_type *context_find(const char *name)
{
	for (const struct context_type *type = context_types; type->field.name; type++)
		if (!strcmp(type->field.name, name))
			return type;
	return NULL;
}

bool context_check(const char *name, struct error *error)
{
	return context_find(name) || fail(error, "no-context", "there is no context '%s'", name);
}

bool context_filter_field(const char *name, struct furrow_field *field)
{
	const struct context_type *type = context_find(name);

	if (type)
		*field = type->field;
	return type;
}
