#include "daemon/selection/rule.h"

#include <string.h>

#include "base/util.h"
#include "daemon/kernel/rules.h"
#include "daemon/request.h"
#include "rules/filter.h"
#include "rules/glob.h"
#include "rules/level.h"

enum {
	MAX_EXCLUSIONS = 1024
};

static bool check_pattern(const char *pattern, struct error *error)
{
	if (!*pattern)
		return fail(error, "usage", "an event's name cannot be empty; '*' matches all");
	return strlen(pattern) <= MAX_EVENT_NAME ||
	       fail(error, "usage", "an event's name has at most %d bytes", MAX_EVENT_NAME);
}

bool request_pattern(const struct request *request, const char **pattern, struct error *error)
{
	return request_required_text(request, "pattern", pattern, error) &&
	       check_pattern(*pattern, error);
}

static bool has_exclusion(const struct rule *rule, const char *pattern)
{
	for (size_t i = 0; i < rule->exclusion_count; i++)
		if (!strcmp(rule->exclusions[i], pattern))
			return true;
	return false;
}

static bool read_exclusions(const struct request *request, struct rule *rule, struct error *error)
{
	const json_t *list = json_object_get(request->arguments, "exclusions");
	const size_t count = json_array_size(list);

	if (list && !json_is_null(list) && !json_is_array(list))
		return fail(error, "usage", "'exclusions' must be a list of names");
	if (!count)
		return true;
	if (count > MAX_EXCLUSIONS)
		return fail(error, "usage", "a rule has at most %d exclusions", MAX_EXCLUSIONS);
	if (!strchr(rule->pattern, '*'))
		return fail(error, "usage",
			    "--exclude needs a pattern with a '*', but '%s' names one event",
			    rule->pattern);
	rule->exclusions = calloc(count, sizeof(*rule->exclusions));
	if (!rule->exclusions)
		return fail_memory(error);
	for (size_t i = 0; i < count; i++) {
		const char *name = json_string_value(json_array_get(list, i));

		if (!name)
			return fail(error, "usage", "'exclusions' must be a list of names");
		if (!check_pattern(name, error))
			return false;
		if (has_exclusion(rule, name))
			continue;
		rule->exclusions[rule->exclusion_count] = strdup(name);
		if (!rule->exclusions[rule->exclusion_count++])
			return fail_memory(error);
	}
	return true;
}

static bool read_domain_level(const struct request *request, struct rule *rule, struct error *error)
{
	const json_t *given = json_object_get(request->arguments, "level");
	const json_int_t level = json_integer_value(given);

	rule->has_level = given && !json_is_null(given);
	if (rule->has_level && (!json_is_integer(given) || level < INT32_MIN || level > INT32_MAX))
		return fail(error, "usage", "a log level of the %s domain is a 32-bit integer",
			    rule->domain->name);
	rule->level = (int)level;
	return request_flag(request, "level_only", &rule->level_only, error) &&
	       (rule->has_level || !rule->level_only ||
		fail(error, "usage", "'level_only' needs a 'level'"));
}

static bool read_level(const struct request *request, struct rule *rule, struct error *error)
{
	uint64_t level = UINT64_MAX;

	if (rule->domain)
		return read_domain_level(request, rule, error);
	rule->level = -1;
	if (!request_number(request, "level", &level, error) ||
	    !request_flag(request, "level_only", &rule->level_only, error))
		return false;
	if (level == UINT64_MAX)
		return !rule->level_only || fail(error, "usage", "'level_only' needs a 'level'");
	if (level > FURROW_DEBUG)
		return fail(error, "usage", "log levels go from %s (0) to %s (%d)", level_name(0),
			    level_name(FURROW_DEBUG), FURROW_DEBUG);
	rule->has_level = true;
	rule->level = (int)level;
	return true;
}

static bool read_filter(const struct request *request, struct rule *rule, struct error *error)
{
	const char *filter = NULL;

	if (!request_text(request, "filter", &filter, error))
		return false;
	if (!filter)
		return true;
	if (!filter_compile(filter, &rule->program, error))
		return false;
	rule->filter = strdup(filter);
	return (rule->filter && !rule->program.failed) || fail_memory(error);
}

/* The user's filter has compiled by itself, so it cannot reach into the text around it. */
static bool compile_for_domain(struct rule *rule, struct error *error)
{
	AUTO_BUFFER struct buffer filter = { 0 };

	if (!domain_provider.write_filter(rule, &filter, error))
		return false;
	rule->program.size = 0;
	if (!filter.failed && filter.size && !filter_compile(filter.data, &rule->program, error))
		return false;
	return (!filter.failed && !rule->program.failed) || fail_memory(error);
}

static bool read_kernel_part(const struct request *request, struct rule *rule, struct error *error)
{
	rule->kernel = request_is_kernel(request);
	if (rule->kernel)
		return kernel_rule_read(request, rule, error);
	return (!*member_text(request->arguments, "location") &&
		!*member_text(request->arguments, "syscall_site")) ||
	       fail(error, "usage", "probes and system calls need --kernel");
}

struct rule *request_rule(const struct request *request, struct error *error)
{
	const char *pattern;

	if (!request_pattern(request, &pattern, error))
		return NULL;

	struct rule *rule = calloc(1, sizeof(*rule) + strlen(pattern) + 1);
	if (!rule) {
		fail_memory(error);
		return NULL;
	}
	rule->enabled = true;
	memcpy(rule->pattern, pattern, strlen(pattern) + 1);
	if (request_domain(request, &rule->domain, error) && read_level(request, rule, error) &&
	    read_exclusions(request, rule, error) && read_filter(request, rule, error) &&
	    read_kernel_part(request, rule, error) &&
	    (!rule->domain || compile_for_domain(rule, error)))
		return rule;
	rule_free(rule);
	return NULL;
}

void rule_free(struct rule *rule)
{
	for (size_t i = 0; i < rule->exclusion_count; i++)
		free(rule->exclusions[i]);
	free(rule->exclusions);
	free(rule->filter);
	free(rule->location);
	buffer_free(&rule->program);
	finding_free(&rule->finding);
	free(rule);
}

const char *rule_events(const struct rule *rule)
{
	return rule->domain ? rule->domain->event : rule->pattern;
}

uint32_t rule_levels(const struct rule *rule)
{
	return rule->domain ? level_mask(-1, false) : level_mask(rule->level, rule->level_only);
}

bool rule_same(const struct rule *a, const struct rule *b)
{
	if (strcmp(a->pattern, b->pattern) != 0 || a->has_level != b->has_level ||
	    a->level != b->level || a->level_only != b->level_only ||
	    a->exclusion_count != b->exclusion_count || a->type != b->type ||
	    a->syscall_sites != b->syscall_sites ||
	    strcmp(a->location ?: "", b->location ?: "") != 0 ||
	    strcmp(a->filter ?: "", b->filter ?: "") != 0)
		return false;
	for (size_t i = 0; i < a->exclusion_count; i++)
		if (!has_exclusion(b, a->exclusions[i]))
			return false;
	return true;
}

bool rule_excludes(const struct rule *rule, const char *name)
{
	for (size_t i = 0; i < rule->exclusion_count; i++)
		if (glob_matches(rule->exclusions[i], name, strlen(name)))
			return true;
	return false;
}

json_t *rule_describe(const struct rule *rule)
{
	AUTO_JSON json_t *exclusions = json_array();

	for (size_t i = 0; i < rule->exclusion_count; i++)
		if (json_array_append_new(exclusions, json_string(rule->exclusions[i])))
			return NULL;

	AUTO_JSON json_t *description =
		json_pack("{ss sb sO ss? so sb ss*}", "pattern", rule->pattern, "enabled",
			  rule->enabled, "exclusions", exclusions, "filter", rule->filter, "level",
			  rule->has_level ? json_integer(rule->level) : json_null(), "level_only",
			  rule->level_only, "domain", rule->domain ? rule->domain->name : NULL);
	return !rule->kernel || kernel_rule_describe(rule, description) ? json_incref(description)
									: NULL;
}
