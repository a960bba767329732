/* JSON Lines and CSV: the same values, a line for each event or loss. */
#include "analysis/export/json.h"

static const char *host_of(const struct exporter *exporter)
{
	return exporter->inputs[exporter->item->input->number].host;
}

/* These two are negative if the trace does not say. */
static int64_t pid_of(const struct activity_thread *thread)
{
	return thread->pid ?: -1;
}

static int64_t tid_of(const struct activity_thread *thread)
{
	return thread->is_guess || !thread->tid ? -1 : thread->tid;
}

static inline void put_id(struct buffer *out, const char *before, int64_t id, const char *unknown)
{
	export_literal(out, before);
	if (id < 0)
		export_literal(out, unknown);
	else
		export_unsigned(out, id);
}

static void open_object(struct exporter *exporter, const char *type)
{
	struct buffer *out = &exporter->out;

	export_literal(out, "{\"type\":\"");
	export_literal(out, type);
	export_literal(out, "\",\"time_ns\":");
	export_signed(out, exporter->item->time);
	export_literal(out, ",\"host\":");
	if (host_of(exporter))
		export_json_name(out, host_of(exporter));
	else
		export_literal(out, "null");
	put_id(out, ",\"cpu\":", exporter->item->cpu, "null");
}

static void jsonl_event(struct exporter *exporter, const struct activity_thread *thread)
{
	struct buffer *out = &exporter->out;

	open_object(exporter, "event");
	put_id(out, ",\"pid\":", pid_of(thread), "null");
	put_id(out, ",\"tid\":", tid_of(thread), "null");
	export_literal(out, ",\"name\":");
	export_json_name(out, export_event_name(exporter->item));
	export_literal(out, ",\"context\":");
	export_json_scopes(exporter, out, TSDL_STREAM_CONTEXT, TSDL_EVENT_CONTEXT);
	export_literal(out, ",\"fields\":");
	export_json_scopes(exporter, out, TSDL_PAYLOAD, TSDL_PAYLOAD);
	export_literal(out, "}\n");
}

static void jsonl_loss(struct exporter *exporter)
{
	open_object(exporter, export_loss_name(exporter->item));
	export_literal(&exporter->out, ",");
	export_json_loss(&exporter->out, exporter->item);
	export_literal(&exporter->out, "}\n");
}

const struct export_format export_jsonl = {
	.name = "jsonl",
	.event = jsonl_event,
	.loss = jsonl_loss,
};

/* Controls are spelled out, so that a row is one line and a terminal obeys none of it. */
static char *escape_in_cell(char *to, uint8_t character)
{
	if (character == '"')
		return stpcpy(to, "\"\"");
	to = stpcpy(to, "\\x");
	*to++ = "0123456789abcdef"[character / 16];
	*to++ = "0123456789abcdef"[character % 16];
	return to;
}

static void put_cell(struct buffer *out, const char *text, size_t length)
{
	size_t blanks = 0;

	while (blanks < length && text[blanks] == ' ')
		blanks++;
	export_literal(out, ",\"");
	/* A spreadsheet would evaluate it, quoted or not. */
	if (blanks < length && strchr("=+-@'", text[blanks]))
		export_literal(out, "'");
	export_text(out, text, length, "\"\"", escape_in_cell);
	export_literal(out, "\"");
}

static void put_name_cell(struct buffer *out, const char *name)
{
	if (name)
		put_cell(out, name, strlen(name));
	else
		export_literal(out, ",");
}

static void put_scratch_cell(struct exporter *exporter)
{
	if (!exporter->scratch.failed)
		put_cell(&exporter->out, exporter->scratch.data, exporter->scratch.size);
	exporter->scratch.size = 0;
}

static void open_row(struct exporter *exporter, const char *type)
{
	struct buffer *out = &exporter->out;

	export_literal(out, type);
	export_literal(out, ",");
	export_signed(out, exporter->item->time);
	put_name_cell(out, host_of(exporter));
	put_id(out, ",", exporter->item->cpu, "");
}

static void csv_start(struct exporter *exporter)
{
	export_literal(&exporter->out, "type,time_ns,host,cpu,pid,tid,name,context,fields\r\n");
}

static void csv_event(struct exporter *exporter, const struct activity_thread *thread)
{
	struct buffer *out = &exporter->out;

	open_row(exporter, "event");
	put_id(out, ",", pid_of(thread), "");
	put_id(out, ",", tid_of(thread), "");
	put_name_cell(out, export_event_name(exporter->item));
	export_json_scopes(exporter, &exporter->scratch, TSDL_STREAM_CONTEXT, TSDL_EVENT_CONTEXT);
	put_scratch_cell(exporter);
	export_json_scopes(exporter, &exporter->scratch, TSDL_PAYLOAD, TSDL_PAYLOAD);
	put_scratch_cell(exporter);
	export_literal(out, "\r\n");
}

static void csv_loss(struct exporter *exporter)
{
	open_row(exporter, export_loss_name(exporter->item));
	export_literal(&exporter->out, ",,,,{}");
	export_literal(&exporter->scratch, "{");
	export_json_loss(&exporter->scratch, exporter->item);
	export_literal(&exporter->scratch, "}");
	put_scratch_cell(exporter);
	export_literal(&exporter->out, "\r\n");
}

const struct export_format export_csv = {
	.name = "csv",
	.start = csv_start,
	.event = csv_event,
	.loss = csv_loss,
};
