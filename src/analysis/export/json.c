#include "analysis/export/json.h"

#include <math.h>

static char *escape(char *to, uint8_t character)
{
	static const char letters[256] = {
		['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't',
	};

	*to++ = '\\';
	if (letters[character]) {
		*to++ = letters[character];
		return to;
	}
	to = stpcpy(to, "u00");
	*to++ = "0123456789abcdef"[character / 16];
	*to++ = "0123456789abcdef"[character % 16];
	return to;
}

void export_json_text(struct buffer *out, const char *text, size_t length)
{
	export_literal(out, "\"");
	export_text(out, text, length, "\"\\", escape);
	export_literal(out, "\"");
}

/* A comma, unless the object or the array has just begun. */
static void separate(struct buffer *out)
{
	if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
		export_literal(out, ",");
}

static void put_integer(struct buffer *out, const struct fields_value *value)
{
	const bool is_enumeration = value->field->type->labels;

	if (is_enumeration)
		export_literal(out, "{\"value\":");
	if (value->kind == FIELDS_SIGNED)
		export_signed(out, (int64_t)value->number);
	else
		export_unsigned(out, value->number);
	if (!is_enumeration)
		return;
	export_literal(out, ",\"labels\":[");
	for (const struct tsdl_label *label = NULL; (label = fields_next_label(value, label));) {
		separate(out);
		export_json_name(out, label->name->text);
	}
	export_literal(out, "]}");
}

static void put_value(void *context, const struct fields_value *value)
{
	struct buffer *out = context;

	if (value->kind != FIELDS_RECORD_END && value->kind != FIELDS_LIST_END)
		separate(out);
	if (value->name) {
		export_json_name(out, value->name);
		export_literal(out, ":");
	}
	switch (value->kind) {
	case FIELDS_UNSIGNED:
	case FIELDS_SIGNED:
		put_integer(out, value);
		break;
	case FIELDS_REAL:
		if (isfinite(value->real))
			export_real(out, value->real, value->field->bits);
		else if (isnan(value->real))
			export_literal(out, "\"NaN\"");
		else
			export_literal(out, value->real < 0 ? "\"-Infinity\"" : "\"Infinity\"");
		break;
	case FIELDS_TEXT:
		export_json_text(out, value->text, value->length);
		break;
	case FIELDS_UNKNOWN:
		export_literal(out, "null");
		break;
	case FIELDS_RECORD:
		export_literal(out, "{");
		break;
	case FIELDS_LIST:
		export_literal(out, "[");
		break;
	case FIELDS_RECORD_END:
		export_literal(out, "}");
		break;
	case FIELDS_LIST_END:
		export_literal(out, "]");
		break;
	}
}

void export_json_scopes(struct exporter *exporter, struct buffer *out, enum tsdl_scope first,
			enum tsdl_scope last)
{
	export_literal(out, "{");

	const size_t start = out->size;

	for (enum tsdl_scope scope = first; scope <= last; scope++) {
		if (!fields_walk(exporter->item->cursor, scope, put_value, out)) {
			exporter->tally.without_values++;
			out->size = start;
			break;
		}
	}
	export_literal(out, "}");
}

void export_json_loss(struct buffer *out, const struct ctf_item *item)
{
	export_literal(out, "\"count\":");
	if (item->count)
		export_unsigned(out, item->count);
	else
		export_literal(out, "null");
	export_literal(out, ",\"until_ns\":");
	export_signed(out, item->until);
}
