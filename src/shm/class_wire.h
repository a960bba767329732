/*
 * A description is a wire_class, its name and its model URI, and then for each field a wire_field,
 * its name and its labels, each a wire_label and a name. Names end in a zero; nothing is aligned.
 */
#pragma once

#include <stdint.h>

struct wire_class {
	uint32_t fixed_size;
	uint32_t piece_count;
	uint32_t context_count;
	uint32_t field_count;
	uint32_t label_count;
	int32_t level;
};

struct wire_field {
	uint8_t shape;
	uint8_t type;
	uint8_t size;
	uint8_t flags;
	uint32_t count;
	uint32_t place;
	uint32_t label_count;
};

struct wire_label {
	uint64_t first;
	uint64_t last;
};
