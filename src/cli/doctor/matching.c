#include "cli/doctor/matching.h"

#include <string.h>

#include "base/nearest.h"
#include "base/util.h"
#include "rules/filter.h"
#include "rules/glob.h"
#include "rules/level.h"
#include "shm/context.h"

/* How far an event gets with a rule. The session's finding tells of the one that got furthest. */
enum reach {
	REACH_NONE,
	REACH_EXCLUDED,
	REACH_LEVEL,
	REACH_FILTER,
	REACH_RULE_OFF,
	REACH_CHANNEL_OFF,
	REACH_RECORDED,
};

struct match {
	enum reach reach;
	const json_t *channel;
	const json_t *rule;
	const struct class_description *class;
};

static bool find_context(void *argument, const char *name, struct furrow_field *field,
			 uint32_t *offset)
{
	(void)argument;
	*offset = 0;
	return context_filter_field(name, field);
}

static bool filter_cannot_apply(const json_t *rule, const struct class_description *class,
				struct buffer *reason)
{
	const struct filter_scope scope = { class->fields, find_context, NULL };
	AUTO_BUFFER struct buffer program = { 0 };
	struct error ignored;

	return *member_text(rule, "filter") &&
	       filter_compile(member_text(rule, "filter"), &program, &ignored) &&
	       filter_explain(program.data, program.size, &scope, reason);
}

static enum reach reach_of(const json_t *channel, const json_t *rule,
			   const struct class_description *class)
{
	const json_t *level = json_object_get(rule, "level"), *exclusion;
	const size_t length = strlen(class->name);
	AUTO_BUFFER struct buffer reason = { 0 };
	size_t i;

	if (!glob_matches(member_text(rule, "pattern"), class->name, length))
		return REACH_NONE;
	json_array_foreach(json_object_get(rule, "exclusions"), i, exclusion)
		if (json_is_string(exclusion) &&
		    glob_matches(json_string_value(exclusion), class->name, length))
			return REACH_EXCLUDED;
	if (json_is_integer(level) &&
	    (member_flag(rule, "level_only") ? class->level != json_integer_value(level)
					     : class->level > json_integer_value(level)))
		return REACH_LEVEL;
	if (filter_cannot_apply(rule, class, &reason))
		return REACH_FILTER;
	if (!member_flag(rule, "enabled"))
		return REACH_RULE_OFF;
	return member_flag(channel, "enabled") ? REACH_RECORDED : REACH_CHANNEL_OFF;
}

static struct match best_match(const json_t *session, const struct class_description *class)
{
	struct match best = { .reach = REACH_NONE };
	const json_t *channel, *rule;
	size_t i, j;

	json_array_foreach(json_object_get(session, "channels"), i, channel) {
		json_array_foreach(json_object_get(channel, "rules"), j, rule) {
			const enum reach reach = reach_of(channel, rule, class);

			if (reach > best.reach)
				best = (struct match){ reach, channel, rule, class };
		}
	}
	return best;
}

/* The option of `record` that would give the process the events of a rule, or null. */
static const char *missing_helper(const char *pattern, const struct process_report *report)
{
	static const char *const helpers[][2] = {
		{ "lttng_ust_cyg_profile", "--functions" },
		{ "lttng_ust_libc", "--malloc" },
		{ "lttng_ust_pthread", "--locks" },
	};

	for (size_t i = 0; i < COUNT_OF(helpers); i++) {
		const size_t length = strlen(helpers[i][0]);

		if (strncmp(pattern, helpers[i][0], length) != 0)
			continue;
		REPORT_FOR_EACH_CLASS(class, report)
			if (!strncmp(class->name, helpers[i][0], length))
				return NULL;
		return helpers[i][1];
	}
	return NULL;
}

static void check_helpers(struct exam *exam, const json_t *session,
			  const struct process_report *report)
{
	const json_t *channel, *rule;
	size_t i, j;

	json_array_foreach(json_object_get(session, "channels"), i, channel) {
		json_array_foreach(json_object_get(channel, "rules"), j, rule) {
			const char *option = missing_helper(member_text(rule, "pattern"), report);

			if (!option || !member_flag(rule, "enabled"))
				continue;
			exam_find(exam, "helper", VERDICT_NOTE,
				  "the rule %s of %s needs a helper that is not preloaded",
				  member_text(rule, "pattern"), member_text(session, "name"));
			exam_advise(exam, "run the program under 'furrow record %s'", option);
		}
	}
}

static void explain_no_match(struct exam *exam, const json_t *session,
			     const struct process_report *report)
{
	const char *name = member_text(session, "name");
	const json_t *channel, *rule;
	size_t i, j;

	json_array_foreach(json_object_get(session, "channels"), i, channel) {
		json_array_foreach(json_object_get(channel, "rules"), j, rule) {
			struct nearest nearest = { .word = member_text(rule, "pattern") };

			REPORT_FOR_EACH_CLASS(class, report)
				nearest_consider(&nearest, class->name);
			if (!nearest.name)
				continue;
			exam_find(exam, "session", VERDICT_NOTE,
				  "%s has no rule that matches its events", name);
			exam_advise(exam, "did you mean %s for %s?", nearest.name, nearest.word);
			return;
		}
	}
	exam_find(exam, "session", VERDICT_NOTE, "%s has no rule that matches its events", name);
	exam_advise(exam, "add one with 'furrow enable-event --userspace'");
}

static void explain_near_miss(struct exam *exam, const char *session, struct match match)
{
	AUTO_BUFFER struct buffer reason = { 0 };
	const char *remedy = "add a wider rule with 'furrow enable-event --userspace'";

	if (match.reach == REACH_EXCLUDED) {
		buffer_printf(&reason, "excludes it");
	} else if (match.reach == REACH_LEVEL) {
		buffer_printf(&reason, "leaves out its log level, %s",
			      level_name(match.class->level));
	} else if (match.reach == REACH_FILTER) {
		buffer_printf(&reason, "its filter cannot apply: ");
		filter_cannot_apply(match.rule, match.class, &reason);
		remedy = "add a rule with another filter";
	} else if (match.reach == REACH_RULE_OFF) {
		buffer_printf(&reason, "is disabled");
		remedy = "enable it with 'furrow enable-event --userspace'";
	} else {
		buffer_printf(&reason, "its channel %s is disabled",
			      member_text(match.channel, "name"));
		remedy = "enable that with 'furrow enable-channel --userspace'";
	}
	exam->out_of_memory |= reason.failed;
	exam_find(exam, "session", VERDICT_NOTE, "%s has the rule %s, which matches %s but %s",
		  session, member_text(match.rule, "pattern"), match.class->name,
		  reason.data ? reason.data : "");
	exam_advise(exam, "%s", remedy);
}

static bool check_trackers(struct exam *exam, const json_t *session, const struct patient *patient)
{
	static const char *const attributes[TRACK_ATTRIBUTES] = { "vpid", "vuid", "vgid" };

	for (int i = 0; i < TRACK_ATTRIBUTES; i++) {
		const json_t *values =
			json_object_get(json_object_get(session, "tracked"), attributes[i]);
		bool tracked = !json_is_array(values);
		const json_t *value;
		size_t j;

		json_array_foreach(values, j, value)
			tracked |= json_integer_value(value) == patient->tracked[i];
		if (tracked)
			continue;
		exam_find(exam, "session", VERDICT_NOTE, "%s does not track its %s, %u",
			  member_text(session, "name"), attributes[i], patient->tracked[i]);
		exam_advise(exam, "run 'furrow track --userspace --%s=%u' on that session",
			    attributes[i], patient->tracked[i]);
		return false;
	}
	return true;
}

static bool match_session(struct exam *exam, const json_t *session, const struct patient *patient,
			  const struct process_report *report)
{
	const char *name = member_text(session, "name");
	struct match best = { .reach = REACH_NONE };
	size_t recorded = 0;

	check_helpers(exam, session, report);
	REPORT_FOR_EACH_CLASS(class, report) {
		const struct match match = best_match(session, class);

		recorded += match.reach == REACH_RECORDED;
		if (match.reach > best.reach)
			best = match;
	}
	if (best.reach == REACH_NONE)
		explain_no_match(exam, session, report);
	else if (best.reach != REACH_RECORDED)
		explain_near_miss(exam, name, best);
	if (best.reach != REACH_RECORDED || !check_trackers(exam, session, patient))
		return false;
	if (!member_flag(session, "active")) {
		exam_find(exam, "session", VERDICT_NOTE,
			  "%s matches its events, but is not started", name);
		exam_advise(exam, "run 'furrow start' on that session");
		return false;
	}
	exam_find(exam, "session", VERDICT_OK,
		  "%s records %zu of its events, such as %s by the rule %s%s%s", name, recorded,
		  best.class->name, member_text(best.rule, "pattern"),
		  *member_text(best.rule, "filter") ? " where " : "",
		  member_text(best.rule, "filter"));
	return true;
}

bool match_sessions(struct exam *exam, const json_t *daemon, const struct patient *patient,
		    const struct process_report *report)
{
	const json_t *session;
	bool any = false;
	size_t i;

	json_array_foreach(json_object_get(daemon, "sessions"), i, session)
		any |= match_session(exam, session, patient, report);
	return any;
}
