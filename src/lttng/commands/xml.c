#include "lttng/commands/xml.h"

#include <ctype.h>
#include <string.h>

#include "base/util.h"
#include "cli/terminal.h"

#define NAMESPACE "https://lttng.org/xml/ns/lttng-mi"
#define SCHEMA "https://lttng.org/xml/schemas/lttng-mi/4/lttng-mi-4.1.xsd"
#define SPACE "\t\n\r"

static bool failed;

xmlNode *xml_begin(void)
{
	static const char *const attributes[][2] = {
		{ "xmlns", NAMESPACE },
		{ "xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance" },
		{ "xsi:schemaLocation", NAMESPACE " " SCHEMA },
		{ "schemaVersion", "4.1" },
	};
	xmlNode *root = xmlNewNode(NULL, BAD_CAST "command");

	for (size_t i = 0; i < COUNT_OF(attributes); i++)
		failed |= !root ||
			  !xmlNewProp(root, BAD_CAST attributes[i][0], BAD_CAST attributes[i][1]);
	return root;
}

/* What XML has no way to hold appears as the terminal shows it. */
static void make_valid(struct buffer *valid, const char *text)
{
	while (*text) {
		const size_t length = strcspn(text, SPACE), blanks = strspn(text + length, SPACE);
		AUTO_FREE char *part = strndup(text, length);

		valid->failed |= !part;
		terminal_escape(valid, part ? part : "");
		buffer_append(valid, text + length, blanks);
		text += length + blanks;
	}
	/* U+FFFE and U+FFFF become the replacement character. */
	for (char *at = valid->data; at && (at = strstr(at, "\xef\xbf")); at += 2)
		if (at[2] == '\xbe' || at[2] == '\xbf')
			at[2] = '\xbd';
}

xmlNode *xml_text(xmlNode *parent, const char *name, const char *text)
{
	AUTO_BUFFER struct buffer valid = { 0 };

	make_valid(&valid, text ? text : "");

	xmlNode *child = xmlNewTextChild(parent, NULL, BAD_CAST name, BAD_CAST valid.data);
	failed |= valid.failed || !child;
	return child;
}

xmlNode *xml_open(xmlNode *parent, const char *name)
{
	return xml_text(parent, name, NULL);
}

xmlNode *xml_upper(xmlNode *parent, const char *name, const char *text)
{
	AUTO_FREE char *upper = strdup(text);

	failed |= !upper;
	for (char *c = upper; c && *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return xml_text(parent, name, upper);
}

xmlNode *xml_number(xmlNode *parent, const char *name, json_int_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%lld", number);
	return xml_text(parent, name, text);
}

xmlNode *xml_unsigned(xmlNode *parent, const char *name, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%llu", (unsigned long long)number);
	return xml_text(parent, name, text);
}

xmlNode *xml_flag(xmlNode *parent, const char *name, bool flag)
{
	return xml_text(parent, name, flag ? "true" : "false");
}

void xml_member(xmlNode *parent, const char *name, const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (json_is_string(value))
		xml_text(parent, name, json_string_value(value));
	else if (json_is_integer(value))
		xml_number(parent, name, json_integer_value(value));
}

xmlNode *xml_child(xmlNode *parent, const char *name)
{
	for (xmlNode *child = xmlFirstElementChild(parent); child; child = child->next)
		if (xmlStrEqual(child->name, BAD_CAST name))
			return child;
	return xml_open(parent, name);
}

bool xml_write(xmlNode *root, struct error *error)
{
	xmlDoc *document = xmlNewDoc(BAD_CAST "1.0");
	xmlChar *text = NULL;
	int size;

	if (!document) {
		xmlFreeNode(root);
		return fail_memory(error);
	}
	xmlDocSetRootElement(document, root);
	if (!failed)
		xmlDocDumpMemoryEnc(document, &text, &size, "UTF-8");
	xmlFreeDoc(document);
	if (!text)
		return fail_memory(error);
	fputs((const char *)text, stdout);
	xmlFree(text);
	return true;
}
