/* The contexts that a channel can add to its events: one row each. Any thread. */
#pragma once

#include <furrow/abi.h>

/* What a thread knows about itself. It goes into a record as it is, if any of it is wanted. */
struct identity {
	int32_t pid;
	int32_t tid;
	char name[16];
};

struct context_type {
	struct furrow_field field;
	uint32_t offset; /* In struct identity. */
};

enum {
	MAX_CONTEXTS = 32
};

/* The last row has no name. */
extern const struct context_type context_types[];

const struct context_type *context_find(const char *name);
