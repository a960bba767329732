#include "cli/view/loss.h"

#include <inttypes.h>

#include "cli/moment.h"

static void add_trace(const struct tsdl *schema, struct buffer *line)
{
	const struct tsdl_value *host = tsdl_environment(schema, "hostname");

	buffer_printf(line, " in trace \"%s\" ", host && host->text ? host->text : "");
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

void view_describe_loss(const struct ctf_item *item, struct buffer *line)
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
	add_trace(item->input->schema, line);
	buffer_printf(line,
		      " within stream \"%s\" (stream class ID: %" PRIu64 ", stream ID: %" PRIu64
		      ").",
		      item->file, cursor->stream->stream, instance->type ? instance->value : 0);
}
