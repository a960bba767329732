#include "daemon/triggers/feed.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "daemon/diagnosis/unmatched.h"
#include "daemon/triggers/triggers.h"

#define CHANNEL "trigger"

enum {
	SUBBUF_SIZE = 128 << 10,
	SUBBUF_COUNT = 4,
};

struct feed_name {
	char text[MAX_SESSION_NAME + 1];
};

/* No session of a user has a slash in its name. */
static struct feed_name feed_name(uid_t owner, const char *trigger)
{
	struct feed_name name;

	snprintf(name.text, sizeof(name.text), "%u/%s", owner, trigger);
	return name;
}

static json_t *ask_as_owner(struct daemon *daemon, const struct trigger *trigger,
			    const char *command, json_t *members, struct error *error)
{
	const struct feed_name name = feed_name(trigger->owner.credentials.uid, trigger->name);

	/* Without a name, a request would mean the current session. */
	if (json_object_set_new(members, "session", json_string(name.text)))
		json_decref(TAKE(members, NULL));
	return trigger_ask(daemon, &trigger->owner, command, members, error);
}

static bool configure(struct daemon *daemon, const struct trigger *trigger, const char *command,
		      json_t *members, json_t *warnings, struct error *error)
{
	AUTO_JSON json_t *reply = ask_as_owner(daemon, trigger, command, members, error);

	json_array_extend(warnings, json_object_get(reply, "warnings"));
	return reply;
}

/* For a request about the channel or its rule. */
static bool select_events(struct daemon *daemon, const struct trigger *trigger, const char *command,
			  json_t *members, json_t *warnings, struct error *error)
{
	if (trigger->condition.kernel &&
	    json_object_set_new(members, "domain", json_string(KERNEL_DOMAIN)))
		json_decref(TAKE(members, NULL));
	return configure(daemon, trigger, command, members, warnings, error);
}

/* In a condition, `type` is the condition's own. */
static json_t *rule_of(const struct condition *condition)
{
	AUTO_JSON json_t *rule = json_deep_copy(condition->members);

	return json_object_set(rule, "type", json_object_get(rule, "rule_type") ?: json_null())
		       ? NULL
		       : json_incref(rule);
}

static bool add_contexts(struct daemon *daemon, const struct trigger *trigger, json_t *warnings,
			 struct error *error)
{
	const struct condition *condition = &trigger->condition;
	AUTO_JSON json_t *names = json_array();

	for (size_t i = 0; i < condition->capture_count; i++)
		if (condition->captures[i].context &&
		    json_array_append_new(names, json_string(condition->captures[i].name)))
			return fail_memory(error);
	return !json_array_size(names) ||
	       select_events(daemon, trigger, "add-context", json_pack("{sO}", "contexts", names),
			     warnings, error);
}

/* So that `feed_review` can say what the rule has met. */
static void survey_programs(struct daemon *daemon, const struct trigger *trigger)
{
	const struct feed_name name = feed_name(trigger->owner.credentials.uid, trigger->name);

	pthread_mutex_lock(&daemon->lock);

	struct session *session = daemon_session(daemon, name.text);
	if (session)
		diagnosis_watch(&session->diagnosis);
	pthread_mutex_unlock(&daemon->lock);
}

bool feed_open(struct daemon *daemon, struct trigger *trigger, json_t *warnings,
	       struct error *error)
{
	AUTO_JSON json_t *created =
		ask_as_owner(daemon, trigger, "create", json_pack("{sb}", "hidden", true), error);

	if (!created)
		return false;
	pthread_mutex_lock(&triggers.lock);
	trigger->feed = strtoull(member_text(created, "id"), NULL, 16);
	pthread_mutex_unlock(&triggers.lock);

	if (select_events(daemon, trigger, "enable-channel",
			  json_pack("{ss si si sb si}", "channel", CHANNEL, "subbuf_size",
				    SUBBUF_SIZE, "num_subbuf", SUBBUF_COUNT, "shrink", true,
				    "monitor_timer", 0),
			  warnings, error) &&
	    select_events(daemon, trigger, "enable-event", rule_of(&trigger->condition), warnings,
			  error) &&
	    add_contexts(daemon, trigger, warnings, error) &&
	    configure(daemon, trigger, "start", json_object(), warnings, error)) {
		survey_programs(daemon, trigger);
		return true;
	}
	feed_close(daemon, trigger);
	return false;
}

json_t *feed_review(struct request *request, uid_t owner, const char *trigger)
{
	const struct client itself = { request->client->credentials, -1 };
	const struct feed_name name = feed_name(owner, trigger);
	AUTO_JSON json_t *reply = NULL;
	struct error error;

	UNLOCKED(request->daemon,
		 reply = trigger_ask(request->daemon, &itself, "describe",
				     json_pack("{ss}", "session", name.text), &error));

	const struct session *session = daemon_session(request->daemon, name.text);
	const json_t *summary = json_object_get(reply, "summary");
	const json_t *channel = json_array_get(json_object_get(summary, "channels"), 0);
	if (!session || !channel)
		return NULL;

	const bool has_events =
		member_number(channel, "recorded") || member_number(channel, "lost");
	json_t *warnings = json_object_get(reply, "warnings"), *warning;
	size_t i;

	explain_rules(warnings, session, &has_events);
	/* Those about loss recommend options of channels, which a trigger lacks. */
	json_array_foreach(warnings, i, warning)
		if (!strstr(json_string_value(warning), " discarded in channel " CHANNEL " "))
			warn_user(request->warnings, "Trigger %s: %s", trigger,
				  json_string_value(warning));
	return json_pack("{sO sO}", "lost", json_object_get(channel, "lost"), "lost_by_cause",
			 json_object_get(channel, "lost_by_cause"));
}

void feed_close(struct daemon *daemon, const struct trigger *trigger)
{
	struct error error;

	if (!configure(daemon, trigger, "destroy", json_object(), NULL, &error))
		daemon_log("trigger %s: %s", trigger->name, error.message);
}
