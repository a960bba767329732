#include "cli/view/loss.h"

#include <inttypes.h>
#include <limits.h>

#include "cli/moment.h"

/* The way to a trace from the argument under which it was found. */
static const char *relative_path(const struct reading *reading, const char *trace)
{
	for (size_t i = 0; i < reading->path_count; i++) {
		char real[PATH_MAX];
		const char *forms[] = { reading->paths[i], realpath(reading->paths[i], real) };

		for (size_t k = 0; k < COUNT_OF(forms) && forms[k]; k++) {
			const size_t length = strlen(forms[k]);

			if (!strncmp(trace, forms[k], length) &&
			    (!trace[length] || trace[length] == '/'))
				return trace + length + strspn(trace + length, "/");
		}
	}
	return "";
}

static void add_trace(const struct tsdl *schema, const char *path, struct buffer *line)
{
	const struct tsdl_value *host = tsdl_environment(schema, "hostname");
	const bool has_host = host && host->text;

	buffer_printf(line, " in trace \"%s%s%s\" ", has_host ? host->text : "",
		      has_host && *path ? "/" : "", path);
	if (!schema->has_uuid) {
		buffer_printf(line, "(no UUID)");
		return;
	}
	buffer_printf(line, "(UUID: ");
	for (size_t i = 0; i < TSDL_UUID_SIZE; i++)
		buffer_printf(line, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
			      schema->uuid[i]);
	buffer_printf(line, ")");
}

void view_describe_loss(const struct reading *reading, const struct ctf_item *item,
			struct buffer *line)
{
	const struct ctf_cursor *cursor = item->cursor;
	const struct ctf_mark *instance = &cursor->head[TSDL_INSTANCE];
	const char *what = item->kind == CTF_ITEM_LOST_EVENTS ? "event" : "packet";

	if (item->count)
		buffer_printf(line, "WARNING: Tracer discarded %" PRIu64 " %s%s", item->count, what,
			      item->count == 1 ? "" : "s");
	else
		buffer_printf(line, "WARNING: Tracer may have discarded %ss", what);
	if (cursor->head[TSDL_BEGIN].type && cursor->head[TSDL_END].type)
		buffer_printf(line, " between [%s] and [%s]", moment_text(item->time, false).text,
			      moment_text(item->until, false).text);
	else
		buffer_printf(line, " (unknown time range)");
	add_trace(item->input->schema, relative_path(reading, item->input->path), line);
	buffer_printf(line,
		      " within stream \"%s\" (stream class ID: %" PRIu64 ", stream ID: %" PRIu64
		      ").",
		      item->file, cursor->stream->stream, instance->type ? instance->value : 0);
}
