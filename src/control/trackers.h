/* The attributes by which a session tracks processes, under each name that they have. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct tracker_attribute {
	const char *name;  /* As requests have it. */
	const char *noun;  /* What a value stands for. */
	const char *words; /* Within a sentence. */
	const char *title; /* At the start of one. */
	bool in_user_space;
};

enum {
	TRACKER_ATTRIBUTES = 6
};

extern const struct tracker_attribute tracker_attributes[TRACKER_ATTRIBUTES];

/* The one that a request's `attribute` names, or else the first. */
const struct tracker_attribute *tracker_attribute_of(const json_t *request);

/* From a summary: an array of values, or something else if every process is tracked. */
json_t *tracker_values(const json_t *summary, bool kernel,
		       const struct tracker_attribute *attribute);
