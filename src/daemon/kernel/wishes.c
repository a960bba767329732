#include "daemon/kernel/wishes.h"

#include <stdio.h>

#include "base/util.h"
#include "daemon/kernel/rules.h"
#include "daemon/options.h"
#include "kernel/feed.h"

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
		if (!recorder_set_kernel_wish(session->recorder, channel->config.id, NULL, error))
			return false;
	FOR_EACH_CHANNEL_OF(channel, &session->selection, true)
		if (!send_wish(session, channel, error))
			return false;
	return true;
}

static void note_gap(struct session *session, const struct channel *channel, const char *what,
		     const struct error *error)
{
	char note[2 * sizeof(error->message)];

	snprintf(note, sizeof(note), "%s in kernel channel %s when the daemon was restarted: %s.",
		 what, channel->config.name, error->message);
	diagnosis_note(&session->diagnosis, note);
	daemon_log("session %s: %s", session->name, note);
}

static bool can_go_on(const struct rule *rule, struct error *error)
{
	const struct kernel_rule plain = kernel_rule_of(rule);

	return daemon_options.no_kernel ? fail(error, "unsupported", "it now has --no-kernel")
					: kernel_check_rule(&plain, error);
}

void kernel_wishes_resume(struct session *session)
{
	struct error error;

	FOR_EACH_CHANNEL_OF(channel, &session->selection, true) {
		bool disabled = false;

		if (!daemon_options.no_kernel && send_wish(session, channel, &error))
			continue;
		/* A probed file may be gone by now, which is no reason to give up the rest. */
		LIST_FOR_EACH(rule, channel->rules)
			if (rule->enabled && !can_go_on(rule, &error)) {
				rule->enabled = false;
				if (!TAKE(disabled, true))
					note_gap(session, channel, "Rules were disabled", &error);
			}
		if (!send_wish(session, channel, &error))
			note_gap(session, channel, "Recording ended", &error);
	}
}
