/* The contexts that a channel can add to its events: one row each. Any thread. */
#pragma once

#include <furrow/abi.h>

#include "base/error.h"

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

/* Checks a context's name as users write it. An error suggests the right one where it can. */
bool context_check(const char *name, struct error *error);

/* What `$ctx.NAME` is in a filter; false if there is no such context, or filters cannot use it. */
bool context_filter_field(const char *name, struct furrow_field *field);
