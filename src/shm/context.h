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

enum {
	MAX_CONTEXTS = 32,
	CONTEXT_NAME_SIZE = 128,
	CONTEXT_NAMESPACES = 8,
};

/* The contexts that a filter can read. An event fills in only those that are asked for. */
struct context_values {
	struct identity identity;
	uintptr_t ip;
	uintptr_t pthread_id;
	int32_t cpu;
	uint32_t uids[3]; /* Real, effective and saved. */
	uint32_t gids[3];
	uint64_t namespaces[CONTEXT_NAMESPACES];
};

/* One step in finding out values. */
enum context_source {
	CONTEXT_IDENTITY,
	CONTEXT_IP,
	CONTEXT_PTHREAD,
	CONTEXT_CPU,
	CONTEXT_UIDS,
	CONTEXT_GIDS,
	CONTEXT_FIRST_NAMESPACE,
	/* These two have no place in struct context_values. */
	CONTEXT_COUNTER = CONTEXT_FIRST_NAMESPACE + CONTEXT_NAMESPACES,
	CONTEXT_CALLSTACK,
};

/* As in struct perf_event_attr. */
struct counter_kind {
	uint32_t type;
	uint64_t config;
};

struct context_type {
	struct furrow_field field; /* With the name as users write it. */
	enum context_source source;
	uint32_t offset; /* In struct context_values. */
	struct counter_kind counter;
};

/* The last row has no name. Raw counters and other spellings have no row. */
extern const struct context_type context_types[];

/* Finds a row, in any letter case. */
const struct context_type *context_find(const char *name);

/* Also takes raw counters, for which the result points to `name`. */
bool context_parse(const char *name, struct context_type *type);

/* Checks a context's name as users write it. An error suggests the right one where it can. */
bool context_check(const char *name, struct error *error);

/* What `$ctx.NAME` is in a filter; false if there is no such context, or filters cannot use it. */
bool context_filter_field(const char *name, struct furrow_field *field);
