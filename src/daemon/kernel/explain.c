#include "daemon/kernel/explain.h"

#include "base/util.h"
#include "daemon/kernel/rules.h"
#include "kernel/misfits.h"

static bool keep_misfit(void *context, const char *event, const char *reason)
{
	struct finding *finding = context;

	finding_keep_misfit(finding, event, reason);
	return !finding->more_misfits;
}

void kernel_examine_filter(struct rule *rule)
{
	const struct kernel_rule plain = kernel_rule_of(rule);

	kernel_find_misfits(&plain, keep_misfit, &rule->finding);
}

static void explain_trackers(struct buffer *text, const struct selection *selection)
{
	const char *joint = " in the processes that the session tracks by ";

	for (int i = 0; i < KERNEL_ATTRIBUTES; i++)
		if (selection->kernel_trackers[i].limited)
			buffer_printf(text, "%s%s", TAKE(joint, " and "),
				      kernel_attribute_names[i]);
}

static void explain_cause(struct buffer *text, const struct selection *selection,
			  const struct channel *channel)
{
	bool enabled = false, filtered = false;

	LIST_FOR_EACH(rule, channel->rules) {
		enabled |= rule->enabled;
		filtered |= rule->enabled && rule->filter;
	}
	if (!enabled) {
		buffer_printf(text, "it has no enabled rule; see 'furrow enable-event -k'");
		return;
	}
	if (!channel->enabled) {
		buffer_printf(text, "it is disabled; see 'furrow enable-channel -k'");
		return;
	}
	for (int i = 0; i < KERNEL_ATTRIBUTES; i++)
		if (selection->kernel_trackers[i].limited && !selection->kernel_trackers[i].count) {
			buffer_printf(text, "the session tracks no %s; see 'furrow track -k'",
				      kernel_attribute_names[i]);
			return;
		}
	buffer_printf(text, "none of its events happened");
	explain_trackers(text, selection);
	if (filtered)
		buffer_printf(text, ", or the filter rejected them all");
}

void kernel_explain_empty(json_t *warnings, const struct session *session,
			  const struct channel *channel)
{
	AUTO_BUFFER struct buffer cause = { 0 };

	explain_cause(&cause, &session->selection, channel);
	if (cause.data)
		warn_user(warnings, "Kernel channel %s %s: %s.", channel->config.name,
			  session->active ? "has recorded nothing so far" : "recorded nothing",
			  cause.data);
}
