/* Metadata that arrives while it is being read. */
#include <string.h>

#include "ctf/tsdl.h"

bool tsdl_append(struct tsdl *schema, const char *text, size_t size, struct error *error)
{
	struct buffer *all = &schema->text;

	if (size > TSDL_MAX_TEXT - all->size)
		return fail(error, "unsupported", "the metadata is larger than 256 MiB");
	buffer_append(all, text, size);
	if (all->failed)
		return fail_memory(error);

	/* What follows the last semicolon may be half a name, which must not be declared. */
	const char *last = size ? memrchr(all->data + all->size - size, ';', size) : NULL;

	while (last) {
		const char *at = all->data + schema->parsed;
		size_t used = 0;

		error->code = "";

		const enum tsdl_result result =
			tsdl_declare(schema, at, last + 1 - at, &used, error);
		if (result == TSDL_INVALID || !strcmp(error->code, "no-memory"))
			return false;
		if (result == TSDL_BLANK || result == TSDL_CUT)
			break;
		schema->parsed += used;
	}
	return true;
}

bool tsdl_replace(struct tsdl *schema, const char *text, size_t size, struct error *error)
{
	if (schema->parsed > size ||
	    (schema->parsed && memcmp(schema->text.data, text, schema->parsed) != 0))
		schema->parsed = 0;
	schema->text.size = schema->parsed;
	return tsdl_append(schema, text + schema->parsed, size - schema->parsed, error);
}
