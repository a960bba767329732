#include "daemon/triggers/feed.h"

#include "base/util.h"
#include "daemon/triggers/triggers.h"

#define CHANNEL "trigger"

enum {
	SUBBUF_SIZE = 128 << 10,
	SUBBUF_COUNT = 4,
};

static json_t *ask(struct daemon *daemon, const struct client *client, uid_t owner,
		   const char *trigger, const char *command, json_t *members, struct error *error)
{
	/* Without a name, a request would mean the current session. */
	if (json_object_set_new(members, "session", json_sprintf("%u/%s", owner, trigger)))
		json_decref(TAKE(members, NULL));
	return trigger_ask(daemon, client, command, members, error);
}

static json_t *ask_as_owner(struct daemon *daemon, const struct trigger *trigger,
			    const char *command, json_t *members, struct error *error)
{
	return ask(daemon, &trigger->owner, trigger->owner.credentials.uid, trigger->name, command,
		   members, error);
}

static bool configure(struct daemon *daemon, const struct trigger *trigger, const char *command,
		      json_t *members, json_t *warnings, struct error *error)
{
	AUTO_JSON json_t *reply = ask_as_owner(daemon, trigger, command, members, error);

	json_array_extend(warnings, json_object_get(reply, "warnings"));
	return reply;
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
	       configure(daemon, trigger, "add-context", json_pack("{sO}", "contexts", names),
			 warnings, error);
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

	if (configure(daemon, trigger, "enable-channel",
		      json_pack("{ss si si sb si}", "channel", CHANNEL, "subbuf_size", SUBBUF_SIZE,
				"num_subbuf", SUBBUF_COUNT, "shrink", true, "monitor_timer", 0),
		      warnings, error) &&
	    configure(daemon, trigger, "enable-event", json_deep_copy(trigger->condition.members),
		      warnings, error) &&
	    add_contexts(daemon, trigger, warnings, error) &&
	    configure(daemon, trigger, "start", json_object(), warnings, error))
		return true;
	feed_close(daemon, trigger);
	return false;
}

json_t *feed_describe(struct daemon *daemon, const struct client *client, uid_t owner,
		      const char *trigger)
{
	const struct client itself = { client->credentials, -1 };
	struct error error;

	return ask(daemon, &itself, owner, trigger, "describe", json_object(), &error);
}

void feed_close(struct daemon *daemon, const struct trigger *trigger)
{
	struct error error;

	if (!configure(daemon, trigger, "destroy", json_object(), NULL, &error))
		daemon_log("trigger %s: %s", trigger->name, error.message);
}
