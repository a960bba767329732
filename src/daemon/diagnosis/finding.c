#include "daemon/diagnosis/finding.h"

#include <string.h>

#include "base/nearest.h"
#include "base/util.h"
#include "daemon/selection/rule.h"
#include "drain/channel.h"
#include "rules/filter.h"
#include "rules/glob.h"
#include "shm/context.h"

enum {
	MAX_REASON = 512
};

/* They describe a process, whatever it does. */
bool names_own_events(const struct rule *rule)
{
	return strstr(rule_events(rule), "statedump") || strstr(rule_events(rule), "ust_lib:");
}

static void keep_event(struct finding *finding, const struct class_description *class)
{
	free(TAKE(finding->event, strndup(class->name, MAX_EVENT_NAME)));
	finding->level = class->level;
}

static void suggest_name(struct finding *finding, const struct rule *rule,
			 const struct class_description *class)
{
	if (class_describes_process(class->name) && !strcasestr(rule->pattern, "lttng") &&
	    !strcasestr(rule->pattern, "statedump"))
		return;

	const size_t distance = nearest_event_distance(rule->pattern, class->name);
	if (distance == NEAREST_FAR)
		return;
	/* Of equals, the shortest is the likeliest to be the main one. */
	if (!finding->event || distance < finding->distance ||
	    (distance == finding->distance && strlen(class->name) < strlen(finding->event))) {
		keep_event(finding, class);
		finding->distance = distance;
	}
}

static bool find_context(void *argument, const char *name, struct furrow_field *field,
			 uint32_t *offset)
{
	(void)argument;
	*offset = 0;
	return context_filter_field(name, field);
}

void finding_keep_misfit(struct finding *finding, const char *event, const char *reason)
{
	for (size_t i = 0; i < finding->misfit_count; i++)
		if (!strncmp(finding->misfits[i].event, event, MAX_EVENT_NAME))
			return;
	if (finding->misfit_count == MAX_MISFITS) {
		finding->more_misfits = true;
		return;
	}

	AUTO_FREE char *event_copy = strndup(event, MAX_EVENT_NAME);
	AUTO_FREE char *reason_copy = strndup(reason, MAX_REASON);
	if (event_copy && reason_copy)
		finding->misfits[finding->misfit_count++] =
			(struct misfit){ TAKE(event_copy, NULL), TAKE(reason_copy, NULL) };
}

static bool filter_applies(struct finding *finding, const struct rule *rule,
			   const struct class_description *class, bool keep)
{
	const struct filter_scope scope = { .fields = class->fields, .find_context = find_context };
	AUTO_BUFFER struct buffer reason = { 0 };

	if (!rule->filter ||
	    !filter_explain(rule->program.data, rule->program.size, &scope, &reason))
		return true;
	if (keep && reason.data)
		finding_keep_misfit(finding, class->name, reason.data);
	return false;
}

static enum reach reach_of(struct finding *finding, const struct rule *rule,
			   const struct class_description *class, bool tracked)
{
	const bool own = class_describes_process(class->name),
		   incidental = own && !names_own_events(rule);
	enum reach reach = REACH_MATCHED;

	if (!rule->domain && rule_excludes(rule, class->name))
		reach = REACH_EXCLUDED;
	else if (!(rule_levels(rule) >> class->level & 1))
		reach = REACH_LEVEL;
	else if (!tracked)
		reach = REACH_UNTRACKED;
	else if (!filter_applies(finding, rule, class, !incidental))
		reach = REACH_FILTER;
	finding->wants_own |= own && reach == REACH_MATCHED;
	finding->wants_others |= !own && reach == REACH_MATCHED;
	if (!incidental)
		return reach;
	return reach == REACH_MATCHED ? REACH_OWN : REACH_NONE;
}

void finding_consider(struct finding *finding, const struct rule *rule,
		      const struct class_description *class, bool tracked, bool suggest)
{
	if (!glob_matches(rule_events(rule), class->name, strlen(class->name))) {
		if (suggest && !rule->domain && finding->reach == REACH_NONE)
			suggest_name(finding, rule, class);
		return;
	}

	const enum reach reach = reach_of(finding, rule, class, tracked);
	if (reach > finding->reach) {
		finding->reach = reach;
		keep_event(finding, class);
	}
}

bool finding_is_final(const struct finding *finding, const struct rule *rule)
{
	return finding->reach == REACH_MATCHED && (!rule->filter || finding->more_misfits);
}

void finding_free(struct finding *finding)
{
	free(finding->event);
	for (size_t i = 0; i < finding->misfit_count; i++) {
		free(finding->misfits[i].event);
		free(finding->misfits[i].reason);
	}
}
