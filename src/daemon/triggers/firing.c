#include "daemon/triggers/firing.h"

#include <string.h>
#include <time.h>

#include "base/os.h"
#include "base/util.h"
#include "daemon/triggers/triggers.h"
#include "daemon/triggers/watch.h"

enum {
	/* An action on a session that is further behind than this is done once for all. */
	MAX_BACKLOG = 32,
	MAX_NOTICE_BYTES = 1 << 20,
};

/* Comes before each line in an action's `notices`. */
struct notice {
	uint64_t firing;
	size_t size;
};

static uint64_t times_due(const struct action *action, uint64_t after, uint64_t last)
{
	return action_times_due(action, last) - action_times_due(action, after);
}

static bool notifies_at(const struct action *action, uint64_t firing)
{
	return !action->command && times_due(action, firing - 1, firing);
}

/* A watcher that comes while the firing waits for earlier actions gets it too. */
bool firing_wants_facts(const struct trigger *trigger)
{
	for (size_t i = 0; i < trigger->action_count; i++)
		if (notifies_at(&trigger->actions[i], trigger->fired + 1))
			return trigger->controls_sessions || watchers_follow(trigger);
	return false;
}

json_t *firing_facts(uint64_t time, json_t *members)
{
	AUTO_JSON json_t *facts = members;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	time += (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec - os_monotonic_ns();
	return json_object_set_new(facts, "time_ns", json_integer((json_int_t)time))
		       ? NULL
		       : json_incref(facts);
}

static void keep_notice(const struct trigger *trigger, struct action *action, json_t *facts)
{
	if (!facts || action->notices.size >= MAX_NOTICE_BYTES)
		return;

	AUTO_JSON json_t *object =
		json_pack("{ss sI ss sI}", "trigger", trigger->name, "owner_uid",
			  (json_int_t)trigger->owner.credentials.uid, "condition",
			  member_text(trigger->condition.members, "type"), "firing",
			  (json_int_t)trigger->fired);
	AUTO_FREE char *line =
		json_object_update(object, facts) ? NULL : json_dumps(object, JSON_COMPACT);
	const struct notice notice = { trigger->fired, line ? strlen(line) : 0 };

	if (line && buffer_reserve(&action->notices, sizeof(notice) + notice.size)) {
		buffer_append(&action->notices, &notice, sizeof(notice));
		buffer_append(&action->notices, line, notice.size);
	}
}

static void notify(const struct trigger *trigger, struct action *action, uint64_t last,
		   uint64_t due)
{
	struct buffer *notices = &action->notices;
	uint64_t sent = 0;
	size_t at = 0;

	for (struct notice notice; at < notices->size; at += sizeof(notice) + notice.size, sent++) {
		memcpy(&notice, notices->data + at, sizeof(notice));
		if (notice.firing > last)
			break;
		watchers_tell(trigger, notices->data + at + sizeof(notice), notice.size);
	}
	if (at == notices->size) {
		buffer_free(notices);
	} else {
		notices->size -= at;
		memmove(notices->data, notices->data + at, notices->size + 1);
	}
	if (sent == due || !watchers_follow(trigger)) {
		action->done += due;
		return;
	}
	action->done += sent;
	action->failed += due - sent;
	fail(&action->last_error, "no-memory", "there was no room to keep the notice");
	watchers_tell_missed(trigger, due - sent);
}

static void control_session(struct daemon *daemon, const struct trigger *trigger,
			    struct action *action, uint64_t due)
{
	json_t *members = json_deep_copy(action->members), *reply;
	struct error error;

	UNLOCKED(&triggers,
		 reply = trigger_ask(daemon, &trigger->owner, action->command, members, &error));
	json_decref(reply);
	if (reply) {
		action->done++;
		action->merged += due - 1;
		return;
	}
	action->failed += due;
	action->last_error = error;
}

/* The last firing of this turn: the next one that controls a session, unless there is a flood. */
static uint64_t end_of_turn(const struct trigger *trigger)
{
	uint64_t end = trigger->fired;

	for (size_t i = 0; i < trigger->action_count; i++) {
		const struct action *action = &trigger->actions[i];
		const uint64_t due = times_due(action, trigger->handled, trigger->fired);

		if (!action->command || !due)
			continue;
		if (due > MAX_BACKLOG || triggers.closing)
			return trigger->fired;
		end = SMALLER(end, (trigger->handled / action->period + 1) * action->period);
	}
	return end;
}

/*
 * Each action takes place at the last firing at which it is due. So a session is left started or
 * stopped just as if nothing had been merged.
 */
static void take_turn(struct daemon *daemon, struct trigger *trigger)
{
	const uint64_t end = end_of_turn(trigger);
	uint64_t last_due[MAX_ACTIONS] = { 0 };

	for (size_t i = 0; i < trigger->action_count; i++)
		last_due[i] =
			action_times_due(&trigger->actions[i], end) * trigger->actions[i].period;
	for (;;) {
		size_t next = MAX_ACTIONS;

		for (size_t i = 0; i < trigger->action_count; i++)
			if (last_due[i] > trigger->handled &&
			    (next == MAX_ACTIONS || last_due[i] < last_due[next]))
				next = i;
		if (next == MAX_ACTIONS)
			break;
		last_due[next] = 0;

		struct action *action = &trigger->actions[next];
		const uint64_t due = times_due(action, trigger->handled, end);
		if (action->command)
			control_session(daemon, trigger, action, due);
		else
			notify(trigger, action, end, due);
	}
	trigger->handled = end;
}

bool firing_has_work(const struct trigger *trigger)
{
	return trigger->handled != trigger->fired;
}

static void ask_for_turn(struct trigger *trigger)
{
	if (firing_has_work(trigger))
		return;
	trigger->waiting_since = os_monotonic_ns();
	pthread_cond_signal(&triggers.work);
}

void firing_add(struct trigger *trigger, json_t *facts)
{
	if (trigger->controls_sessions)
		ask_for_turn(trigger);
	trigger->fired++;
	for (size_t i = 0; i < trigger->action_count; i++)
		if (notifies_at(&trigger->actions[i], trigger->fired))
			keep_notice(trigger, &trigger->actions[i], facts);
	/* This needs no command, so it need not wait behind those of other triggers. */
	if (!trigger->controls_sessions)
		take_turn(NULL, trigger);
}

void firing_work(struct daemon *daemon, struct trigger *trigger)
{
	take_turn(daemon, trigger);
	trigger->waiting_since = os_monotonic_ns();
}
