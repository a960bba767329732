/*
 * What the sections of a report build their JSON with. When memory runs out, a list or an object is
 * dropped and becomes null, which fails whatever it is put into; so only the top is checked.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A damaged trace can give figures that JSON's integers do not hold. */
static inline json_int_t findings_number(uint64_t value)
{
	return value > INT64_MAX ? INT64_MAX : (json_int_t)value;
}

/* If it is not UTF-8, the bytes that a terminal would not show become \xNN. */
json_t *findings_text(const char *text, size_t length);
json_t *findings_string(const char *text);

/* Both take the reference. */
void findings_append(json_t **list, json_t *item);
void findings_set(json_t **object, const char *key, json_t *value);

/* Adds a string for each line that is not blank. */
void findings_append_lines(json_t **list, const char *text, size_t length);

/* Takes a list of objects and returns it sorted by a number, the largest first, then by `name`. */
json_t *findings_sort(json_t *list, const char *figure, const char *name);

/* Takes the list, and makes it a section unless it is empty. */
void findings_add_list(json_t **findings, const char *section, json_t *list);

/* Says why a section's figures are in doubt, if there is such a section. */
void findings_caveat(json_t **findings, const char *section, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
