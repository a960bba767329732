#include "cli/document.h"

#include <stdio.h>

#include "cli/terminal.h"

enum {
	DOCUMENT_VERSION = 1
};

static json_t *document;
static enum delivery delivery;
static bool incomplete;

/* JSON cannot hold bytes that are not UTF-8, so such text is written as the terminal shows it. */
static bool make_valid(json_t *value) /* NOLINT(misc-no-recursion): as deep as a reply. */
{
	const char *key;
	json_t *member;
	size_t i;

	json_object_foreach(value, key, member)
		if (!make_valid(member))
			return false;
	json_array_foreach(value, i, member)
		if (!make_valid(member))
			return false;
	if (!json_is_string(value) || json_dumpb(value, NULL, 0, JSON_ENCODE_ANY))
		return true;

	AUTO_BUFFER struct buffer text = { 0 };
	terminal_escape(&text, json_string_value(value));
	return !text.failed && !json_string_set(value, text.data);
}

static void write_object(json_t *object)
{
	AUTO_FREE char *line = make_valid(object) ? json_dumps(object, JSON_ENSURE_ASCII) : NULL;

	if (line)
		fprintf(delivery == DELIVERY_ASIDE ? stderr : stdout, "%s\n", line);
	incomplete |= !line;
}

/* Takes the reference. */
static void append(const char *list, json_t *item)
{
	incomplete |= json_array_append_new(json_object_get(document, list), item) != 0;
}

static void add_warning(const char *text)
{
	if (delivery != DELIVERY_STREAM) {
		append("warnings", json_string_nocheck(text));
		return;
	}

	AUTO_JSON json_t *line = json_pack("{s[o]}", "warnings", json_string_nocheck(text));
	write_object(line);
	fflush(stdout);
}

bool document_open(const struct command *command, struct error *error)
{
	document = json_pack("{si ss? si s[] s[] s[]}", "version", DOCUMENT_VERSION, "command",
			     command ? command->name : NULL, "status", 0, "results", "warnings",
			     "errors");
	if (!document)
		return fail_memory(error);
	delivery = command_delivery(command);
	terminal_divert(add_warning);
	return true;
}

bool document_is_open(void)
{
	return document;
}

void document_stream(void)
{
	delivery = DELIVERY_STREAM;
}

void document_add_result(json_t *result)
{
	json_object_del(result, "warnings");
	if (delivery != DELIVERY_STREAM) {
		append("results", json_incref(result));
		return;
	}
	write_object(result);
	fflush(stdout);
}

void document_add_members(json_t *object)
{
	incomplete |= json_object_update_missing(document, object) != 0;
}

void document_add_error(const struct error *error)
{
	append("errors", json_pack("{ss so}", "code", error->code, "message",
				   json_string_nocheck(error->message)));
}

bool document_close(int status, struct error *error)
{
	AUTO_JSON json_t *whole = TAKE(document, NULL);

	terminal_divert(NULL);
	json_integer_set(json_object_get(whole, "status"), status);
	if (delivery != DELIVERY_STREAM || json_array_size(json_object_get(whole, "errors")))
		write_object(whole);
	return incomplete ? fail_memory(error) : terminal_flush(error);
}
