/*
 * The description of an event class, as applications store it in catalogues and process files:
 * its name and fields, and where each field lies in a record. Any thread.
 */
#pragma once

#include <furrow/abi.h>
#include <stdbool.h>

enum {
	CLASS_MAX_FIELDS = 1024,
	CLASS_MAX_FIXED_SIZE = 16 << 10,
	CLASS_MAX_DESCRIPTION = 1 << 20,
};

/* Marks a place as the number of a piece. Any other place is an offset in the fixed part. */
#define PLACE_PIECE UINT32_C(0x80000000)

/* What a channel adds to each record: bytes before the event's scalars, pieces after its own. */
struct class_contexts {
	const struct furrow_field *fields;
	const uint32_t *places; /* Their pieces count from zero. */
	uint32_t count;
	uint32_t size;
};

/* Returns the size of the description, and writes it if it fits. Allocates nothing. */
size_t class_encode(const struct furrow_event *event, const struct class_contexts *contexts,
		    char *description, size_t capacity);

/* The bytes of scalars, and the number of pieces, that a call for this event passes. */
void class_measure(const struct furrow_event *event, uint32_t *scalar_size, uint32_t *piece_count);

struct class_description {
	const char *name;
	const char *model_uri; /* Empty if there is none. */
	int level;
	uint32_t fixed_size;
	uint32_t piece_count;
	uint32_t context_count;
	uint32_t field_count; /* With the contexts, which come first. */
	struct furrow_field *fields;
	uint32_t *places;
	struct furrow_label *labels;
};

/* Checks and unpacks a description. The result points into `description`. */
bool class_decode(struct class_description *class, const char *description, size_t size);
void class_description_free(struct class_description *class);

/* Whether events of this name are the state dump, or tell of libraries. */
bool class_describes_process(const char *name);
