/* A rule: which events a channel wants. Call with the daemon's lock. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"
#include "daemon/diagnosis/finding.h"

struct rule {
	struct rule *next;
	bool enabled;
	int level; /* Negative if all levels match. */
	bool level_only;
	size_t exclusion_count;
	char **exclusions;
	char *filter; /* Null if there is none. */
	struct buffer program;
	struct finding finding;
	char pattern[];
};

struct request;

/* The pattern in a request's arguments. */
bool request_pattern(const struct request *request, const char **pattern, struct error *error);

/* The enabled rule that a request's arguments describe. */
struct rule *request_rule(const struct request *request, struct error *error);
void rule_free(struct rule *rule);

bool rule_same(const struct rule *a, const struct rule *b);
bool rule_excludes(const struct rule *rule, const char *name);
json_t *rule_describe(const struct rule *rule);
