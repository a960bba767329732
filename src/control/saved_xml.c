#include "control/saved_xml.h"

#include <fcntl.h>
#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/nearest.h"
#include "base/units.h"
#include "control/saved_names.h"

struct reader {
	const char *path;
	long skipped_lines;
	struct error *error;
	bool failed;
};

static long line_of(const struct reader *reader, const xmlNode *node)
{
	return xmlGetLineNo(node) + reader->skipped_lines;
}

static const char *name_of(const xmlNode *node)
{
	return (const char *)node->name;
}

__attribute__((format(printf, 3, 4))) static json_t *
reject(const struct reader *reader, const xmlNode *node, const char *format, ...)
{
	char text[sizeof(reader->error->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fail(reader->error, "usage", "%s:%ld: %s", reader->path, line_of(reader, node), text);
	return NULL;
}

static json_t *made(const struct reader *reader, json_t *value)
{
	if (!value)
		fail_memory(reader->error);
	return value;
}

static bool is_text(const xmlNode *node)
{
	return node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE;
}

static json_t *read_word(const struct reader *reader, const xmlNode *node, const char *const *words,
			 const char *text)
{
	AUTO_BUFFER struct buffer choices = { 0 };

	if (!words)
		return made(reader, json_string(text));
	for (const char *const *word = words; *word; word++) {
		if (!strcasecmp(*word, text))
			return made(reader, json_string(*word));
		buffer_printf(&choices, "%s%s", word == words ? "" : ", ", *word);
	}
	return reject(reader, node, "<%s> is '%.100s', and must be one of %s", name_of(node), text,
		      choices.data ? choices.data : "");
}

static json_t *read_flag(const struct reader *reader, const xmlNode *node, const char *text)
{
	if (!strcasecmp(text, "true") || !strcmp(text, "1"))
		return json_true();
	if (!strcasecmp(text, "false") || !strcmp(text, "0"))
		return json_false();
	return reject(reader, node, "<%s> is '%.100s', and must be true or false", name_of(node),
		      text);
}

static json_t *read_number(const struct reader *reader, const xmlNode *node, enum element_kind kind,
			   const char *text)
{
	const bool negative = kind == ELEMENT_SIGNED && *text == '-';
	struct error cause;
	uint64_t number;

	if (!strcmp(text, "-1") || !strcmp(text, "18446744073709551615"))
		return made(reader, json_integer(-1));
	text += negative || *text == '+';
	if (!(kind == ELEMENT_SIZE	 ? parse_size(text, &number, &cause)
	      : kind == ELEMENT_DURATION ? parse_duration(text, &number, &cause)
					 : parse_count(text, &number, &cause)))
		return reject(reader, node, "<%s>: %s", name_of(node), cause.message);
	if (number > INT64_MAX)
		return reject(reader, node, "<%s>: %.100s is too large", name_of(node), text);
	return made(reader, json_integer(negative ? -(json_int_t)number : (json_int_t)number));
}

static json_t *read_leaf(const struct reader *reader, const xmlNode *node,
			 const struct element *element)
{
	AUTO_BUFFER struct buffer content = { 0 };

	buffer_append(&content, "", 1);
	content.size = 0;
	LIST_FOR_EACH(child, node->children) {
		if (child->type == XML_ELEMENT_NODE)
			return reject(reader, child, "<%s> cannot hold <%s>", name_of(node),
				      name_of(child));
		if (is_text(child) && child->content)
			buffer_append(&content, child->content, (size_t)xmlStrlen(child->content));
	}
	if (content.failed)
		return made(reader, NULL);
	if (element->kind == ELEMENT_TEXT) {
		size_t length;
		const char *text = saved_trim_layout(content.data, &length);

		return made(reader, json_stringn(text, length));
	}

	while (content.size && strchr(SAVED_SPACE, content.data[content.size - 1]))
		content.data[--content.size] = '\0';

	const char *text = content.data + strspn(content.data, SAVED_SPACE);
	if (!*text)
		return element->required ? reject(reader, node, "<%s> is empty", name_of(node))
					 : json_null();
	if (element->kind == ELEMENT_WORD)
		return read_word(reader, node, element->words, text);
	if (element->kind == ELEMENT_FLAG)
		return read_flag(reader, node, text);
	return read_number(reader, node, element->kind, text);
}

static const struct element *find_child(const struct reader *reader, const xmlNode *child,
					const struct element *parent)
{
	struct nearest nearest = { .word = name_of(child) };

	for (const struct element *row = parent->children; row->name; row++) {
		if (row->kind == ELEMENT_NOTE)
			continue;
		if (!strcmp(row->name, name_of(child)))
			return row;
		nearest_consider(&nearest, row->name);
	}
	if (nearest.name)
		reject(reader, child, "<%s> cannot hold <%.100s>; did you mean <%s>?", parent->name,
		       name_of(child), nearest.name);
	else
		reject(reader, child, "<%s> cannot hold <%.100s>", parent->name, name_of(child));
	return NULL;
}

/* Other programs' instructions are passed over. */
static bool read_note(const struct reader *reader, const xmlNode *node,
		      const struct element *parent, json_t *record)
{
	for (const struct element *row = parent->children; row->name; row++) {
		if (row->kind != ELEMENT_NOTE || strcmp(row->name, name_of(node)) != 0)
			continue;

		AUTO_JSON json_t *note =
			json_loads(node->content ? (const char *)node->content : "",
				   JSON_REJECT_DUPLICATES, NULL);
		if (!json_is_object(note) || json_object_get(record, row->name))
			return reject(reader, node,
				      "<?%s?> must hold a JSON object, and stand once", row->name);
		return !json_object_set(record, row->name, note) || fail_memory(reader->error);
	}
	return true;
}

/* The tables, not the file, bound the depth. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static json_t *read_element(const struct reader *reader, const xmlNode *node,
			    const struct element *element)
{
	if (!element->children)
		return read_leaf(reader, node, element);

	const bool list = element->kind == ELEMENT_LIST;
	AUTO_JSON json_t *result =
		made(reader, list ? json_array()
				  : json_pack("{sI}", "line", (json_int_t)line_of(reader, node)));
	if (!result)
		return NULL;
	LIST_FOR_EACH(child, node->children) {
		if (is_text(child) && !xmlIsBlankNode(child))
			return reject(reader, node, "<%s> holds text outside its elements",
				      element->name);
		if (child->type == XML_PI_NODE && !read_note(reader, child, element, result))
			return NULL;
		if (child->type != XML_ELEMENT_NODE)
			continue;

		const struct element *row = find_child(reader, child, element);
		if (row && json_object_get(result, row->name))
			return reject(reader, child, "<%s> holds <%s> twice", element->name,
				      row->name);

		json_t *value = row ? read_element(reader, child, row) : NULL;
		if (!value)
			return NULL;
		if (!json_is_null(value) && (list ? json_array_append_new(result, value)
						  : json_object_set_new(result, row->name, value)))
			return made(reader, NULL);
	}
	for (const struct element *row = element->children; row->name; row++)
		if (row->required &&
		    (list ? !json_array_size(result) : !json_object_get(result, row->name)))
			return reject(reader, node, "<%s> lacks <%s>", element->name, row->name);
	return TAKE(result, NULL);
}

static json_t *read_document(const struct reader *reader, const xmlDoc *document,
			     const struct element *root)
{
	const xmlNode *top = xmlDocGetRootElement(document);

	LIST_FOR_EACH(node, document->children) {
		const char *mark = node->type == XML_PI_NODE && node->content
					   ? (const char *)node->content
					   : "";

		if (node->type == XML_PI_NODE && !strcmp(name_of(node), SAVED_MARK) &&
		    !strstr(mark, SAVED_VERSION)) {
			reject(reader, node,
			       "the file's format is %.100s, and this furrow reads %s", mark,
			       SAVED_VERSION);
			reader->error->code = "unsupported";
			return NULL;
		}
	}
	if (strcmp(name_of(top), root->name) != 0)
		return reject(reader, top, "this is not a saved session: it starts with <%.100s>",
			      name_of(top));
	return read_element(reader, top, root);
}

static bool read_bytes(const char *path, struct buffer *bytes, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	char part[65536];
	ssize_t count = -1;

	while (fd >= 0 && (count = TEMP_FAILURE_RETRY(read(fd, part, sizeof(part)))) > 0) {
		buffer_append(bytes, part, (size_t)count);
		if (bytes->failed)
			return fail_memory(error);
		if (bytes->size > SAVED_MAX_SIZE)
			return fail(error, "usage", "%s is over %s, the limit for a saved session",
				    path, size_text(SAVED_MAX_SIZE).text);
	}
	if (count < 0)
		return fail_errno(error, "cannot read %s", path);
	return true;
}

/* Keeps the first complaint, of which the later ones are echoes, and parses no further. */
static void give_up(xmlParserCtxt *parser, int line, const char *message)
{
	struct reader *reader = parser->_private;

	if (!reader->failed)
		fail(reader->error, "usage", "%s:%ld: %.*s", reader->path,
		     line + reader->skipped_lines, (int)strcspn(message, "\n"), message);
	reader->failed = true;
}

static void on_error(void *parser, const xmlError *problem)
{
	char message[512];

	if (problem->level < XML_ERR_ERROR)
		return;
	snprintf(message, sizeof(message), "this is not valid XML: %s",
		 problem->message ? problem->message : "");
	give_up(parser, problem->line ? problem->line : xmlSAX2GetLineNumber(parser), message);
}

/* Without a document type there are no entities, to fetch or to multiply. */
static void on_document_type(void *parser, const xmlChar *name, const xmlChar *public_id,
			     const xmlChar *system_id)
{
	(void)name, (void)public_id, (void)system_id;
	give_up(parser, xmlSAX2GetLineNumber(parser), "a saved session cannot have a DOCTYPE");
	xmlStopParser(parser);
}

json_t *saved_xml_read(const char *path, const struct element *root, struct error *error)
{
	struct reader reader = { .path = path, .error = error };
	AUTO_BUFFER struct buffer bytes = { 0 };
	size_t start = 0;

	if (!read_bytes(path, &bytes, error))
		return NULL;
	/* XML allows nothing before its declaration, but a pasted file often has a blank line. */
	for (; start < bytes.size && bytes.data[start] && strchr(SAVED_SPACE, bytes.data[start]);
	     start++)
		reader.skipped_lines += bytes.data[start] == '\n';
	if (start == bytes.size) {
		fail(error, "usage", "%s:1: the file is empty", path);
		return NULL;
	}

	xmlParserCtxt *parser = xmlNewParserCtxt();
	if (!parser)
		return made(&reader, NULL);
	parser->_private = &reader;
	parser->sax->internalSubset = on_document_type;
	/* Errors of encoding reach only this handler. Its type differs between releases. */
	xmlSetStructuredErrorFunc(parser, (xmlStructuredErrorFunc)on_error);

	xmlDoc *document = xmlCtxtReadMemory(parser, bytes.data + start, (int)(bytes.size - start),
					     NULL, NULL, XML_PARSE_NONET | XML_PARSE_BIG_LINES);
	xmlSetStructuredErrorFunc(NULL, NULL);
	if (!document)
		give_up(parser, 1, "this is not valid XML");

	json_t *result = reader.failed || !document ? NULL : read_document(&reader, document, root);
	xmlFreeDoc(document);
	xmlFreeParserCtxt(parser);
	return result;
}
