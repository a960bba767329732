/* Enabling and disabling rules. */
#include <string.h>

#include "base/nearest.h"
#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/diagnosis/survey.h"
#include "daemon/diagnosis/unmatched.h"
#include "daemon/kernel/access.h"
#include "daemon/kernel/explain.h"
#include "daemon/kernel/rules.h"
#include "rules/glob.h"

static bool enable_again(struct request *request, const struct channel *channel, struct rule *rule,
			 struct error *error)
{
	if (rule->enabled)
		return fail(error, "rule-exists", "channel %s already records '%s'",
			    channel->config.name, rule->pattern);
	rule->enabled = true;
	rule->enabled = request_publish(request, error);
	return rule->enabled;
}

/* Returns the channel's rule. Takes over `*fresh` if that is it. */
static struct rule *enable(struct request *request, struct channel *channel, struct rule **fresh,
			   struct error *error)
{
	struct rule **link = &channel->rules;

	for (; *link; link = &(*link)->next)
		if (rule_same(*link, *fresh))
			return enable_again(request, channel, *link, error) ? *link : NULL;
	if (channel->rule_count == MAX_RULES) {
		fail(error, "usage", "a channel has at most %d rules", MAX_RULES);
		return NULL;
	}
	*link = *fresh;
	if (!request_publish(request, error))
		return *link = NULL;
	channel->rule_count++;
	return TAKE(*fresh, NULL);
}

/* Readers could not tell the events of two probes apart. */
static bool check_probe_name(const struct channel *channel, const struct rule *fresh,
			     struct error *error)
{
	LIST_FOR_EACH(rule, channel->rules)
		if (rule->enabled && rule->location && fresh->location &&
		    !strcmp(rule->pattern, fresh->pattern) &&
		    (rule->type != fresh->type || strcmp(rule->location, fresh->location) != 0))
			return fail(error, "rule-exists",
				    "channel %s already has a probe named '%s', at %.400s",
				    channel->config.name, rule->pattern, rule->location);
	return true;
}

static bool check_with_kernel(struct request *request, struct rule *rule, struct error *error)
{
	bool usable = true;

	if (rule->kernel)
		UNLOCKED(request->daemon, {
			usable = kernel_request_check_rule(request, rule, error);
			if (usable)
				kernel_examine_filter(rule);
		});
	return usable;
}

static bool check_domain(struct request *request, const struct channel *channel,
			 const struct rule *rule, struct error *error)
{
	const struct domain *domain = channel_domain(channel);

	if (domain && domain != rule->domain)
		return fail(error, "usage", "channel %s takes only rules of the %s domain",
			    channel->config.name, domain->name);
	return !domain || domain_provider.prepare(request->daemon, error);
}

bool command_enable_event(struct request *request, struct error *error)
{
	struct selection *selection = &request->session->selection;
	const size_t channel_count = selection->channel_count;
	struct rule *fresh = request_rule(request, error), *rule = NULL;
	struct channel *channel = fresh && check_with_kernel(request, fresh, error)
					  ? request_channel(request, error)
					  : NULL;

	if (channel && check_domain(request, channel, fresh, error) &&
	    check_probe_name(channel, fresh, error) &&
	    request_answer(request, "channel", json_string(channel->config.name), error)) {
		survey_before_widening(request->daemon, request->session);
		rule = enable(request, channel, &fresh, error);
	}
	if (fresh)
		rule_free(fresh);
	if (!rule) {
		selection_truncate(selection, channel_count);
		return false;
	}
	if (!channel->enabled)
		warn_user(request->warnings,
			  "Channel %s is disabled, so the rule records nothing until 'furrow "
			  "enable-channel -%c %s'.",
			  channel->config.name, rule->kernel ? 'k' : 'u', channel->config.name);
	if (rule->kernel)
		explain_misfits(request->warnings, rule, &rule->finding);
	else
		survey_check_filter(request, rule);
	return true;
}

/* The rules that `disable-event` means. */
struct target {
	const char *pattern;	    /* Null for all. */
	enum kernel_rule_type type; /* KERNEL_RULE_TYPES for any. */
};

static bool has_type(const struct rule *rule, struct target target)
{
	return target.type == KERNEL_RULE_TYPES || target.type == rule->type;
}

/* An enabled rule that wants all that is named `pattern`, as far as names tell. */
static const struct rule *find_cover(const struct channel *channel, const struct channel *asked,
				     struct target target)
{
	const struct domain *domain = channel_domain(asked);
	const char *pattern = target.pattern;

	LIST_FOR_EACH(rule, channel->rules)
		if (channel->enabled && rule->enabled && rule->domain == domain &&
		    rule->kernel == channel_of_kernel(asked) && has_type(rule, target) &&
		    glob_matches(rule->pattern, pattern, strlen(pattern)) &&
		    !rule_excludes(rule, pattern))
			return rule;
	return NULL;
}

static void explain_cover(struct buffer *text, const struct channel *channel,
			  const struct rule *cover, const char *pattern)
{
	buffer_printf(text, "rule '%s' of channel %s still records '%s'%s", cover->pattern,
		      channel->config.name, pattern,
		      cover->filter	 ? " where its filter accepts it"
		      : cover->has_level ? " if it has the rule's log level"
					 : "");
	if (!cover->kernel && strcmp(cover->pattern, pattern) != 0)
		buffer_printf(text, "; disable that rule, and enable it again with --exclude='%s'",
			      pattern);
}

static bool refuse_missing(const struct selection *selection, const struct channel *channel,
			   struct target target, struct error *error)
{
	const char *pattern = target.pattern;
	struct nearest nearest = { .word = pattern };
	AUTO_BUFFER struct buffer hint = { 0 };

	LIST_FOR_EACH(other, selection->channels) {
		const struct rule *cover = find_cover(other, channel, target);

		if (cover && (!hint.size || other == channel)) {
			hint.size = 0;
			buffer_printf(&hint, ", but the ");
			explain_cover(&hint, other, cover, pattern);
		}
	}
	LIST_FOR_EACH(rule, channel->rules)
		if (has_type(rule, target))
			nearest_consider(&nearest, rule->pattern);
		else if (!hint.size && !strcmp(rule->pattern, pattern))
			buffer_printf(&hint, " of that type, but one of type %s",
				      kernel_rule_type_names[rule->type]);
	if (!hint.size && nearest.name)
		buffer_printf(&hint, "; did you mean '%s'?", nearest.name);
	return fail(error, "no-rule", "channel %s has no rule '%s'%s", channel->config.name,
		    pattern, hint.data ?: "");
}

static void warn_of_covers(struct request *request, const struct channel *asked,
			   struct target target)
{
	LIST_FOR_EACH(channel, request->session->selection.channels) {
		const struct rule *cover = find_cover(channel, asked, target);
		AUTO_BUFFER struct buffer text = { 0 };

		if (cover)
			explain_cover(&text, channel, cover, target.pattern);
		if (text.data)
			warn_user(request->warnings, "The %s.", text.data);
	}
}

bool command_disable_event(struct request *request, struct error *error)
{
	bool was_enabled[MAX_RULES], all = false, found = false;
	enum kernel_rule_type type = KERNEL_RULE_TYPES;
	const char *pattern = NULL;
	struct channel *channel;
	size_t index = 0;

	if (!request_flag(request, "all", &all, error) ||
	    !request_text(request, "pattern", &pattern, error) ||
	    (request_is_kernel(request) && !kernel_rule_read_type(request, &type, error)))
		return false;
	if (all && pattern)
		return fail(error, "usage", "give 'pattern' or 'all', not both");
	if ((!all && !request_pattern(request, &pattern, error)) ||
	    !(channel = request_existing_channel(request, error)) ||
	    !request_answer(request, "channel", json_string(channel->config.name), error))
		return false;

	const struct target target = { pattern, type };
	survey_before_narrowing(request->daemon, request->session);
	LIST_FOR_EACH(rule, channel->rules) {
		was_enabled[index++] = rule->enabled;
		if (has_type(rule, target) && (!pattern || !strcmp(rule->pattern, pattern))) {
			rule->enabled = false;
			found = true;
		}
	}
	if (pattern && !found)
		return refuse_missing(&request->session->selection, channel, target, error);
	if (!request_publish(request, error)) {
		index = 0;
		LIST_FOR_EACH(rule, channel->rules)
			rule->enabled = was_enabled[index++];
		return false;
	}
	if (pattern)
		warn_of_covers(request, channel, target);
	return true;
}
