#include "daemon/kernel/wishes.h"

#include "base/util.h"
#include "daemon/kernel/rules.h"

static bool send_wish(const struct session *session, const struct channel *channel,
		      struct error *error)
{
	const struct selection *selection = &session->selection;
	size_t count = 0;

	LIST_FOR_EACH(rule, channel->rules)
		count++;

	AUTO_FREE struct kernel_rule *rules = calloc(count + 1, sizeof(*rules));
	struct kernel_wish wish = { .rules = rules,
				    .contexts = (const char *const *)channel->contexts,
				    .context_count = channel->context_count,
				    .children = selection->kernel_children,
				    .syscall_buffers = channel->syscall_buffers };
	if (!rules)
		return fail_memory(error);
	LIST_FOR_EACH(rule, channel->rules)
		if (rule->enabled && channel->enabled)
			rules[wish.rule_count++] = kernel_rule_of(rule);
	for (int i = 0; i < KERNEL_ATTRIBUTES; i++) {
		const struct tracker *tracker = &selection->kernel_trackers[i];

		wish.trackers[i] = (struct kernel_tracker){ tracker->limited, tracker->count,
							    tracker->values };
	}
	return recorder_set_kernel_wish(session->recorder, channel->config.id, &wish, error);
}

bool kernel_wishes_send(const struct session *session, struct error *error)
{
	LIST_FOR_EACH(channel, session->selection.withdrawn)
		if (!send_wish(session, channel, error))
			return false;
	FOR_EACH_CHANNEL_OF(channel, &session->selection, true)
		if (!send_wish(session, channel, error))
			return false;
	return true;
}
