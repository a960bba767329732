#include "analysis/report/findings.h"

#include <string.h>

#include "base/buffer.h"
#include "base/printable.h"
#include "base/util.h"

json_t *findings_text(const char *text, size_t length)
{
	json_t *valid = json_stringn(text, length);

	if (valid)
		return valid;

	AUTO_FREE char *copy = strndup(text, length);
	AUTO_BUFFER struct buffer escaped = { 0 };
	for (const char *rest = copy; rest && *rest;) {
		const size_t size = printable_utf8_size((const unsigned char *)rest);

		if (size)
			buffer_append(&escaped, rest, size);
		else
			buffer_printf(&escaped, "\\x%02x", (unsigned char)*rest);
		rest += LARGER(size, 1);
	}
	return escaped.failed ? NULL : json_string(escaped.data);
}

json_t *findings_string(const char *text)
{
	return findings_text(text, strlen(text));
}

void findings_append(json_t **list, json_t *item)
{
	if (json_array_append_new(*list, item))
		json_decref(TAKE(*list, NULL));
}

void findings_set(json_t **object, const char *key, json_t *value)
{
	if (json_object_set_new(*object, key, value))
		json_decref(TAKE(*object, NULL));
}

void findings_append_lines(json_t **list, const char *text, size_t length)
{
	for (size_t start = 0, end = 0; end <= length; end++) {
		if (end < length && text[end] != '\n')
			continue;
		while (start < end && text[start] == ' ')
			start++;
		if (start < end)
			findings_append(list, findings_text(text + start, end - start));
		start = end + 1;
	}
}

struct ranked {
	json_int_t figure;
	const char *name;
	json_t *row;
};

static int compare(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->figure != b->figure)
		return a->figure > b->figure ? -1 : 1;
	return strcmp(a->name, b->name);
}

json_t *findings_sort(json_t *list, const char *figure, const char *name)
{
	const size_t count = json_array_size(list);
	AUTO_FREE struct ranked *ranks = calloc(count + 1, sizeof(*ranks));
	json_t *sorted = list && ranks ? json_array() : NULL;

	for (size_t i = 0; sorted && i < count; i++) {
		json_t *row = json_array_get(list, i);

		ranks[i] = (struct ranked){ json_integer_value(json_object_get(row, figure)),
					    json_string_value(json_object_get(row, name)), row };
	}
	if (sorted)
		qsort(ranks, count, sizeof(*ranks), compare);
	for (size_t i = 0; sorted && i < count; i++)
		findings_append(&sorted, json_incref(ranks[i].row));
	json_decref(list);
	return sorted;
}

void findings_add_list(json_t **findings, const char *section, json_t *list)
{
	if (list && !json_array_size(list))
		json_decref(list);
	else
		findings_set(findings, section, list);
}

void findings_caveat(json_t **findings, const char *section, const char *format, ...)
{
	json_t *caveats = json_object_get(*findings, "caveats");
	va_list arguments;

	if (!json_object_get(*findings, section))
		return;

	json_t *list = json_incref(json_object_get(caveats, section)) ?: json_array();
	va_start(arguments, format);
	findings_append(&list, json_vsprintf(format, arguments));
	va_end(arguments);
	if (json_object_set_new(caveats, section, list))
		json_decref(TAKE(*findings, NULL));
}
