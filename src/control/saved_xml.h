/* Reads an XML file into JSON by tables that say which elements may stand where. */
#pragma once

#include "control/client.h"

enum element_kind {
	ELEMENT_TEXT,  /* A string, kept as it is. */
	ELEMENT_WORD,  /* A string without space around it; with `words`, one of those. */
	ELEMENT_FLAG,  /* A boolean. */
	ELEMENT_COUNT, /* The kinds of number. LTTng's -1, signed or not, is -1. */
	ELEMENT_SIGNED,
	ELEMENT_SIZE,
	ELEMENT_DURATION,
	ELEMENT_RECORD, /* An object with a member for each child, and its `line`. */
	ELEMENT_LIST,	/* An array of the children, which may repeat. */
	ELEMENT_NOTE,	/* A processing instruction that holds a JSON object. */
};

/* Tables end with a row that has no name. An empty number, word or flag counts as absent. */
struct element {
	const char *name;
	enum element_kind kind;
	bool required;
	const struct element *children;
	const char *const *words; /* Ends with null. They match in any letter case. */
};

/* Returns the value of the root element. Errors name the file and the line. */
json_t *saved_xml_read(const char *path, const struct element *root, struct error *error);
