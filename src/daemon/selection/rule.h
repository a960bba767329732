/* A rule: which events a channel wants. Call with the daemon's lock. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"
#include "daemon/diagnosis/finding.h"
#include "daemon/selection/domain.h"
#include "kernel/wish.h"

struct rule {
	struct rule *next;
	bool enabled;
	/* If there is one, the names and the level are in its terms, and `program` tests them. */
	const struct domain *domain;
	bool has_level;
	int level;
	bool level_only;
	size_t exclusion_count;
	char **exclusions;
	char *filter; /* Null if there is none. */
	struct buffer program;
	/* These four are zero unless it is the kernel's. */
	bool kernel;
	enum kernel_rule_type type;
	unsigned syscall_sites;
	char *location; /* Of a probe. */
	struct finding finding;
	char pattern[];
};

struct request;

/* The pattern in a request's arguments. */
bool request_pattern(const struct request *request, const char **pattern, struct error *error);

/* The enabled rule that a request's arguments describe. */
struct rule *request_rule(const struct request *request, struct error *error);
void rule_free(struct rule *rule);

/* The pattern and the mask of levels that applications compare their events with. */
const char *rule_events(const struct rule *rule);
uint32_t rule_levels(const struct rule *rule);

bool rule_same(const struct rule *a, const struct rule *b);
bool rule_excludes(const struct rule *rule, const char *name);
json_t *rule_describe(const struct rule *rule);
