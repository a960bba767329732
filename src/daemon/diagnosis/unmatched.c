#include "daemon/diagnosis/unmatched.h"

#include <string.h>

#include "base/util.h"
#include "config.h"
#include "daemon/diagnosis/survey.h"
#include "daemon/reply.h"
#include "rules/level.h"

static const struct helper {
	const char *provider;
	const char *library;
	const char *option; /* Of `furrow record`. */
	bool needs_hooks;
} helpers[] = {
	{ "lttng_ust_cyg_profile", "functions", "--functions", true },
	{ "lttng_ust_cyg_profile_fast", "functions-fast", NULL, true },
	{ "lttng_ust_libc", "malloc", "--malloc", false },
	{ "lttng_ust_pthread", "locks", "--locks", false },
	{ "lttng_ust_dl", "dl", NULL, false },
	{ "lttng_ust_lib", "dl", NULL, false },
};

static const struct helper *helper_of(const char *pattern)
{
	const size_t length = strcspn(pattern, ":*");

	for (size_t i = 0; i < COUNT_OF(helpers); i++) {
		/* A star may cut the name short, once it is past what they all share. */
		const bool cut = pattern[length] == '*' && length > strlen("lttng_ust_");

		if ((cut || length == strlen(helpers[i].provider)) &&
		    !strncmp(pattern, helpers[i].provider, length))
			return &helpers[i];
	}
	return NULL;
}

static void explain_helper(struct buffer *text, const struct helper *helper)
{
	buffer_printf(text, ": its events come from a helper that was not preloaded. %s with ",
		      helper->needs_hooks
			      ? "Build the program with -finstrument-functions, and run it"
			      : "Run the program");
	if (helper->option)
		buffer_printf(text, "'furrow record %s', or with ", helper->option);
	buffer_printf(text, "LD_PRELOAD=%s/furrow/libfurrow-%s.so.", LIBDIR, helper->library);
}

void explain_misfits(json_t *warnings, const struct rule *rule, const struct finding *finding)
{
	for (size_t i = 0; i < finding->misfit_count; i++) {
		const char *reason = finding->misfits[i].reason;

		warn_user(
			warnings,
			"The filter '%.200s%s' of rule '%s' cannot apply to %s, so it rejects that "
			"event: %s%s",
			rule->filter, strlen(rule->filter) > 200 ? "..." : "", rule->pattern,
			finding->misfits[i].event, reason,
			*reason && strchr(".?", reason[strlen(reason) - 1]) ? "" : ".");
	}
	if (finding->more_misfits)
		warn_user(warnings,
			  "The filter of rule '%s' cannot apply to more events than these.",
			  rule->pattern);
}

static void explain_name(struct buffer *text, const struct session *session,
			 const struct rule *rule)
{
	const struct helper *helper = helper_of(rule->pattern);
	const char *near = rule->finding.event;
	const size_t provider = near ? strcspn(near, ":") : 0;

	if (rule->domain)
		buffer_printf(text, ": %s.", rule->domain->absence);
	/* A near name from the very provider shows that its helper was there. */
	else if (helper && !(near && !strncmp(near, helper->provider, provider) &&
			     !helper->provider[provider]))
		explain_helper(text, helper);
	else if (near && !strncmp(near, rule->pattern, provider) && !rule->pattern[provider])
		buffer_printf(text, "; did you mean '%s', or '%s:*' for all of that provider?",
			      near, rule->pattern);
	else if (near)
		buffer_printf(text, "; did you mean '%s'?", near);
	else if (session->diagnosis.saw_program)
		buffer_printf(text, "; 'furrow list -u' shows the events of running programs.");
	else
		buffer_printf(text, ".");
}

static void explain_rule(json_t *warnings, const struct session *session,
			 const struct channel *channel, const struct rule *rule)
{
	const struct finding *finding = &rule->finding;
	const char *event = finding->event ?: "an event";
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "%s rule '%s'",
		      session->diagnosis.saw_unreadable ? "As far as is known, the" : "The",
		      rule->pattern);
	if (session->selection.channel_count > 1)
		buffer_printf(&text, " of channel %s", channel->config.name);
	buffer_printf(&text, session->active ? " has matched nothing so far" : " matched nothing");
	switch (finding->reach) {
	case REACH_OWN:
		buffer_printf(&text, " but the events with which libfurrow describes a process; "
				     "'furrow doctor PROGRAM' lists a program's own.");
		break;
	case REACH_EXCLUDED:
		buffer_printf(&text, ": --exclude rules out all that it names, such as %s.", event);
		break;
	case REACH_LEVEL:
		buffer_printf(
			&text,
			": --loglevel%s=%s rules out what it names, such as %s, whose log level "
			"is %s.",
			rule->level_only ? "-only" : "", level_name(rule->level), event,
			level_name(finding->level));
		break;
	case REACH_UNTRACKED:
		buffer_printf(&text,
			      ": only processes that the session does not track have %s; see "
			      "'furrow track'.",
			      event);
		break;
	default:
		explain_name(&text, session, rule);
	}
	if (text.data)
		warn_user(warnings, "%s", text.data);
}

/* Events that no rule accounts for come from a program that was missed, or misjudged. */
static bool findings_hold(const struct diagnosis *diagnosis, const struct channel *channel,
			  bool has_events)
{
	if (!has_events)
		return true;
	if (diagnosis->saw_unreadable)
		return false;
	LIST_FOR_EACH(rule, channel->rules)
		if (rule->finding.wants_own || rule->finding.wants_others)
			return true;
	return false;
}

bool has_only_own_events(const struct diagnosis *diagnosis, const struct channel *channel)
{
	LIST_FOR_EACH(rule, channel->rules)
		if (rule->finding.wants_others)
			return false;
	return findings_hold(diagnosis, channel, true);
}

void explain_rules(json_t *warnings, const struct session *session, const bool *has_events)
{
	size_t unmatched = 0, misfits = 0;

	LIST_FOR_EACH(channel, session->selection.channels) {
		const bool hold = findings_hold(&session->diagnosis, channel, *has_events++);

		LIST_FOR_EACH(rule, channel->rules) {
			if (!channel->enabled || !rule->enabled)
				continue;
			if (rule->finding.misfit_count && misfits++ < MAX_EXPLAINED_RULES)
				explain_misfits(warnings, rule, &rule->finding);
			if (hold && !rule->kernel && rule->finding.reach < REACH_FILTER &&
			    unmatched++ < MAX_EXPLAINED_RULES)
				explain_rule(warnings, session, channel, rule);
		}
	}
	if (unmatched > MAX_EXPLAINED_RULES)
		warn_user(warnings, "%zu more of the rules matched nothing.",
			  unmatched - MAX_EXPLAINED_RULES);
	if (misfits > MAX_EXPLAINED_RULES)
		warn_user(warnings, "%zu more of the filters cannot apply to some event.",
			  misfits - MAX_EXPLAINED_RULES);
}
