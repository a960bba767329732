/*
 * Builds the machine interface's document. After a failed allocation an element is null, adding to
 * it does nothing, and xml_write() fails, so callers do not check.
 */
#pragma once

#include <libxml/tree.h>
#include <stdint.h>

#include "control/client.h"

/* The root element of a new document. */
xmlNode *xml_begin(void);

/* Each returns the new child. */
xmlNode *xml_open(xmlNode *parent, const char *name);
xmlNode *xml_text(xmlNode *parent, const char *name, const char *text);
xmlNode *xml_upper(xmlNode *parent, const char *name, const char *text);
xmlNode *xml_number(xmlNode *parent, const char *name, json_int_t number);
xmlNode *xml_unsigned(xmlNode *parent, const char *name, uint64_t number);
xmlNode *xml_flag(xmlNode *parent, const char *name, bool flag);

/* Adds a member of an object, a string or a number, if it has one. */
void xml_member(xmlNode *parent, const char *name, const json_t *object, const char *key);

/* The child with this name, which is added if there is none. */
xmlNode *xml_child(xmlNode *parent, const char *name);

/* To standard output. Frees the document. */
bool xml_write(xmlNode *root, struct error *error);
