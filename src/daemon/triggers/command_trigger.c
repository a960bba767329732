/* Adding, listing and removing triggers. */
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/triggers/feed.h"
#include "daemon/triggers/triggers.h"

enum {
	NO_GROUP = 65534
};

static bool read_owner(const struct request *request, uid_t *owner, struct error *error)
{
	uint64_t uid = request->client->credentials.uid;

	if (!request_number(request, "owner_uid", &uid, error))
		return false;
	*owner = (uid_t)uid;
	if (uid >= (uid_t)-1)
		return fail(error, "usage", "a user id is less than %u", (uid_t)-1);
	return request_may_control(request, *owner) ||
	       fail(error, "permission", "only root may use --owner-uid for another user");
}

/* A user with no account is in no group. */
static void look_up_credentials(uid_t uid, struct credentials *credentials)
{
	struct passwd entry, *account = NULL;
	char strings[16 << 10];
	int count = MAX_GROUPS;

	*credentials = (struct credentials){ .uid = uid, .gid = NO_GROUP };
	if (getpwuid_r(uid, &entry, strings, sizeof(strings), &account) || !account)
		return;
	credentials->gid = account->pw_gid;
	getgrouplist(account->pw_name, account->pw_gid, credentials->groups, &count);
	credentials->group_count = (size_t)SMALLER(count, MAX_GROUPS);
}

static bool identify(struct request *request, struct trigger *trigger, struct error *error)
{
	const char *name = NULL;
	uid_t owner;

	if (!request_text(request, "name", &name, error) ||
	    (name && !check_name("trigger", name, MAX_TRIGGER_NAME, "", error)) ||
	    !read_owner(request, &owner, error))
		return false;
	snprintf(trigger->name, sizeof(trigger->name), "%s", name ? name : "");
	trigger->owner = (struct client){ request->client->credentials, -1 };
	if (owner == request->client->credentials.uid)
		return true;
	if (geteuid() != 0 && owner != geteuid())
		return fail(error, "permission", "only root's daemon can act for another user");
	UNLOCKED(request->daemon, look_up_credentials(owner, &trigger->owner.credentials));
	return true;
}

static const struct session *find_session(struct request *request, const struct trigger *trigger,
					  const char *name, const char *consequence)
{
	const struct session *session = daemon_session(request->daemon, name);
	const uid_t owner = trigger->owner.credentials.uid;

	if (session && (owner == 0 || owner == session->owner.uid))
		return session;
	warn_user(request->warnings, "There is no session named '%s' yet. Until there is, %s.",
		  name, consequence);
	return NULL;
}

static void check_condition(struct request *request, struct trigger *trigger)
{
	const struct condition *condition = &trigger->condition;
	const struct session *session =
		find_session(request, trigger, condition->session, "the trigger cannot fire");

	if (session && !condition->channel && (session->snapshot || !session->output))
		warn_user(request->warnings,
			  "Session %s writes no trace as it runs, so the trigger cannot fire.",
			  session->name);
	if (!session || !condition->channel)
		return;

	const struct channel *channel =
		selection_channel(&session->selection, condition->kernel, condition->channel);
	if (!channel)
		warn_user(request->warnings,
			  "Session %s has no channel named '%s' yet. Until it has, the trigger "
			  "cannot fire.",
			  session->name, condition->channel);
	else if (!channel->config.monitor_timer_us)
		warn_user(request->warnings,
			  "Channel %s has --monitor-timer=0, so the trigger cannot fire.",
			  condition->channel);
}

static void check_snapshot(struct request *request, const struct trigger *trigger,
			   const struct action *action)
{
	struct request trial = { .daemon = request->daemon,
				 .client = &trigger->owner,
				 .home = request->home,
				 .arguments = action->members,
				 .session = daemon_take_session(request->daemon, action->session) };
	struct error error;

	if (!trial.session)
		return;
	/* It may have been replaced while this waited. */
	if (request_may_control(&trial, trial.session->owner.uid) &&
	    !command_snapshot_check(&trial, &error))
		warn_user(request->warnings, "As things are, snapshot-session fails: %s.",
			  error.message);
	daemon_release_session(request->daemon, trial.session);
}

/* Sessions come and go, so what cannot work now is no reason to refuse. */
static void warn_of_obstacles(struct request *request, struct trigger *trigger)
{
	if (trigger->condition.session)
		check_condition(request, trigger);
	for (size_t i = 0; i < trigger->action_count; i++) {
		const struct action *action = &trigger->actions[i];
		char consequence[64];

		if (!action->command)
			continue;
		snprintf(consequence, sizeof(consequence), "%s fails",
			 member_text(action->members, "type"));

		const struct session *session =
			find_session(request, trigger, action->session, consequence);
		if (session &&
		    !strcmp(action->command, session->snapshot ? "rotate" : "snapshot-record"))
			warn_user(request->warnings, "Session %s was created %s --snapshot, so %s.",
				  session->name, session->snapshot ? "with" : "without",
				  consequence);
		/* A disk that hangs must not keep a new daemon from starting. */
		else if (session && !strcmp(action->command, "snapshot-record") &&
			 !request->daemon->adopting)
			check_snapshot(request, trigger, action);
	}
}

static bool enlist(struct request *request, struct trigger *trigger, struct error *error)
{
	WITH_TRIGGERS;

	return triggers_add(request->daemon, trigger, error);
}

bool command_add_trigger(struct request *request, struct error *error)
{
	struct trigger *trigger = trigger_parse(request, error);

	if (!trigger || !identify(request, trigger, error) || !enlist(request, trigger, error)) {
		trigger_free(trigger);
		return false;
	}
	warn_of_obstacles(request, trigger);

	bool added = request_answer(request, "name", json_string(trigger->name), error) &&
		     request_answer(request, "owner_uid",
				    json_integer(trigger->owner.credentials.uid), error);
	if (added && trigger->condition.type == CONDITION_EVENT)
		UNLOCKED(request->daemon,
			 added = feed_open(request->daemon, trigger, request->warnings, error));
	if (!added) {
		UNLOCKED(request->daemon, triggers_remove(trigger));
		return false;
	}

	WITH_TRIGGERS;
	trigger->state = TRIGGER_READY;
	return true;
}

static struct trigger *claim(const struct request *request, uid_t owner, const char *name,
			     struct error *error)
{
	WITH_TRIGGERS;
	struct trigger *trigger = triggers_find(owner, name);

	if (trigger && trigger->state == TRIGGER_READY) {
		trigger->state = TRIGGER_LEAVING;
		return trigger;
	}
	triggers_fail_to_find(owner, name, error);
	LIST_FOR_EACH(other, triggers.first) {
		const uid_t uid = other->owner.credentials.uid;

		if (uid != owner && request_may_control(request, uid) && !strcmp(other->name, name))
			fail(error, "no-trigger",
			     "the trigger named '%s' is another user's; give --owner-uid=%u", name,
			     uid);
	}
	return NULL;
}

bool command_remove_trigger(struct request *request, struct error *error)
{
	struct trigger *trigger;
	const char *name;
	uid_t owner;

	if (!request_required_text(request, "name", &name, error) ||
	    !read_owner(request, &owner, error) ||
	    !request_answer(request, "name", json_string(name), error) ||
	    !request_answer(request, "owner_uid", json_integer(owner), error) ||
	    !(trigger = claim(request, owner, name, error)))
		return false;
	if (trigger->condition.type == CONDITION_EVENT)
		UNLOCKED(request->daemon, feed_close(request->daemon, trigger));
	UNLOCKED(request->daemon, triggers_remove(trigger));
	return true;
}

static json_t *describe_all(const struct request *request)
{
	WITH_TRIGGERS;
	AUTO_JSON json_t *list = json_array();

	LIST_FOR_EACH(trigger, triggers.first)
		if (trigger->state == TRIGGER_READY &&
		    request_may_control(request, trigger->owner.credentials.uid) &&
		    json_array_append_new(list, trigger_describe(trigger)))
			return NULL;
	return json_incref(list);
}

/* Null if the trigger has been removed meanwhile. */
static json_t *describe_again(uid_t owner, const char *name)
{
	WITH_TRIGGERS;
	const struct trigger *trigger = triggers_find(owner, name);

	return trigger ? trigger_describe(trigger) : NULL;
}

/* Brings the counts up to date, and adds what only the trigger's hidden session knows. */
static bool consult_feed(struct request *request, json_t *description)
{
	const uid_t owner = (uid_t)member_number(description, "owner_uid");
	AUTO_JSON json_t *name = json_incref(json_object_get(description, "name"));
	AUTO_JSON json_t *losses = feed_review(request, owner, json_string_value(name));

	if (!losses)
		return true;
	json_object_update_new(description, describe_again(owner, json_string_value(name)));
	return !json_object_update(description, losses);
}

bool command_list_triggers(struct request *request, struct error *error)
{
	AUTO_JSON json_t *list = describe_all(request);
	json_t *description;
	size_t i;

	json_array_foreach(list, i, description)
		if (!json_object_get(json_object_get(description, "condition"), "session") &&
		    !consult_feed(request, description))
			return fail_memory(error);
	return request_answer(request, "triggers", json_incref(list), error);
}
