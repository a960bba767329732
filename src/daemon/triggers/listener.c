/* Conditions: which triggers fire at what a recorder has seen. */
#include "daemon/listener.h"

#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "daemon/triggers/firing.h"
#include "daemon/triggers/triggers.h"

static json_t *event_facts(const struct condition *condition, const struct seen_event *event)
{
	AUTO_JSON json_t *captures = json_object();
	bool cut = false;

	for (size_t i = 0; i < condition->capture_count; i++)
		if (json_object_set_new(captures, condition->captures[i].text,
					capture_read(&condition->captures[i], event, &cut)))
			return NULL;
	return firing_facts(event->time,
			    json_pack("{so sO so*}", "event", json_text(event->class->name),
				      "captures", captures, "truncated", cut ? json_true() : NULL));
}

void listener_event(uint64_t session, const struct seen_event *event)
{
	WITH_TRIGGERS;

	LIST_FOR_EACH(trigger, triggers.first)
		if (trigger->feed == session && !triggers.closing) {
			AUTO_JSON json_t *facts = firing_wants_facts(trigger)
							  ? event_facts(&trigger->condition, event)
							  : NULL;

			firing_add(trigger, facts);
			return;
		}
}

static bool awaits(const struct trigger *trigger, enum condition_type type,
		   struct seen_session session)
{
	const uid_t owner = trigger->owner.credentials.uid;

	return trigger->condition.type == type && trigger->state != TRIGGER_LEAVING &&
	       !triggers.closing && !strcmp(trigger->condition.session, session.name) &&
	       (owner == 0 || owner == session.owner);
}

static bool crosses(struct trigger *trigger, bool holds)
{
	return !TAKE(trigger->holds, holds) && holds;
}

/* Takes over `members`. */
static void sight(struct trigger *trigger, json_t *members)
{
	AUTO_JSON json_t *facts = firing_facts(os_monotonic_ns(), members);

	firing_add(trigger, facts);
}

void listener_usage(struct seen_session session, const struct channel_config *channel,
		    uint64_t used, uint64_t capacity)
{
	WITH_TRIGGERS;

	LIST_FOR_EACH(trigger, triggers.first) {
		const struct condition *condition = &trigger->condition;
		const bool high = awaits(trigger, CONDITION_USAGE_HIGH, session);

		if ((!high && !awaits(trigger, CONDITION_USAGE_LOW, session)) ||
		    strcmp(condition->channel, channel->name) != 0 ||
		    condition->kernel != !!(channel->flags & CHANNEL_KERNEL))
			continue;

		const uint64_t threshold =
			condition->threshold_ratio < 0
				? condition->threshold_size
				: (uint64_t)(condition->threshold_ratio * (double)capacity);
		if (crosses(trigger, high ? used >= threshold : used <= threshold))
			sight(trigger, json_pack("{ss ss sI sI}", "session", session.name,
						 "channel", channel->name, "used", (json_int_t)used,
						 "capacity", (json_int_t)capacity));
	}
}

void listener_rotation(struct seen_session session, uint64_t number, const char *path)
{
	WITH_TRIGGERS;

	LIST_FOR_EACH(trigger, triggers.first)
		if (awaits(trigger, path ? CONDITION_ROTATION_FINISHED : CONDITION_ROTATION_ONGOING,
			   session))
			sight(trigger,
			      json_pack("{ss sI so*}", "session", session.name, "rotation",
					(json_int_t)number, "path", path ? json_text(path) : NULL));
}

void listener_consumed(struct seen_session session, uint64_t bytes)
{
	WITH_TRIGGERS;

	LIST_FOR_EACH(trigger, triggers.first) {
		if (!awaits(trigger, CONDITION_CONSUMED, session))
			continue;
		/* The count of one session only grows, so this is a new one of the same name. */
		if (bytes <= TAKE(trigger->consumed, bytes))
			trigger->holds = false;
		if (crosses(trigger, bytes >= trigger->condition.threshold_size))
			sight(trigger, json_pack("{ss sI}", "session", session.name, "consumed",
						 (json_int_t)bytes));
	}
}
