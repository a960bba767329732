#include "daemon/triggers/trigger.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "daemon/commands.h"

/* A type of condition or action, and the members that it may have. */
struct form {
	const char *type;
	const char *members[13];
	const char *command;
};

#define USAGE_MEMBERS "session", "channel", "domain", "threshold_size", "threshold_ratio"
#define RATE_MEMBERS "every", "once_after"

static const struct form condition_forms[] = {
	[CONDITION_EVENT] = { "event-rule-matches",
			      .members = { "pattern", "exclusions", "filter", "level", "level_only",
					   "captures", "domain", "rule_type", "location",
					   "syscall_site" } },
	[CONDITION_USAGE_HIGH] = { "channel-buffer-usage-ge", .members = { USAGE_MEMBERS } },
	[CONDITION_USAGE_LOW] = { "channel-buffer-usage-le", .members = { USAGE_MEMBERS } },
	[CONDITION_CONSUMED] = { "session-consumed-size-ge",
				 .members = { "session", "threshold_size" } },
	[CONDITION_ROTATION_ONGOING] = { "session-rotation-ongoing", .members = { "session" } },
	[CONDITION_ROTATION_FINISHED] = { "session-rotation-finished", .members = { "session" } },
	{ 0 },
};

static const struct form action_forms[] = {
	{ "notify", { RATE_MEMBERS }, NULL },
	{ "start-session", { RATE_MEMBERS, "session" }, "start" },
	{ "stop-session", { RATE_MEMBERS, "session" }, "stop" },
	{ "rotate-session", { RATE_MEMBERS, "session" }, "rotate" },
	{ "snapshot-session",
	  { RATE_MEMBERS, "session", "name", "output", "max_size", "url", "data_url", "tls",
	    "compress", "spool", "spool_size" },
	  "snapshot-record" },
	{ 0 },
};

static bool has_member(const struct form *form, const char *key)
{
	for (const char *const *member = form->members; *member; member++)
		if (!strcmp(*member, key))
			return true;
	return !strcmp(key, "type");
}

/* Finds the form of `given`, and copies its members that are not null. */
static const struct form *take_members(const struct form *form, const char *what, json_t *given,
				       json_t **members, struct error *error)
{
	const char *type = member_text(given, "type"), *key;
	json_t *value;

	while (form->type && strcmp(form->type, type) != 0)
		form++;
	if (!form->type) {
		fail(error, "usage", "'%.100s' is not a type of %s", type, what);
		return NULL;
	}
	*members = json_object();
	json_object_foreach(given, key, value) {
		if (json_is_null(value))
			continue;
		if (!has_member(form, key)) {
			fail(error, "usage", "the %s %s has no '%.100s'", what, type, key);
			return NULL;
		}
		if (json_object_set_new(*members, key, json_deep_copy(value))) {
			fail_memory(error);
			return NULL;
		}
	}
	return form;
}

static bool read_session(const struct request *part, const char **name, struct error *error)
{
	return request_required_text(part, "session", name, error) &&
	       check_name("session", *name, MAX_SESSION_NAME, "/", error);
}

static bool read_captures(struct condition *condition, struct error *error)
{
	const json_t *texts = json_object_get(condition->members, "captures");

	if (texts && !json_is_array(texts))
		return fail(error, "usage", "'captures' must be a list of strings");
	if (json_array_size(texts) > MAX_CAPTURES)
		return fail(error, "usage", "a trigger has at most %d captures", MAX_CAPTURES);
	for (size_t i = 0; i < json_array_size(texts); i++) {
		const char *text = json_string_value(json_array_get(texts, i));

		if (!text)
			return fail(error, "usage", "'captures' must be a list of strings");
		if (!capture_parse(&condition->captures[condition->capture_count++], text,
				   condition->kernel, error))
			return false;
	}
	return true;
}

static bool read_threshold(struct condition *condition, const struct request *part,
			   struct error *error)
{
	const json_t *ratio = json_object_get(condition->members, "threshold_ratio");

	if (!ratio == !json_object_get(condition->members, "threshold_size"))
		return fail(error, "usage", "the condition needs exactly one threshold");
	condition->threshold_ratio = ratio ? json_number_value(ratio) : -1;
	if (ratio && (!json_is_number(ratio) || condition->threshold_ratio < 0 ||
		      condition->threshold_ratio > 1))
		return fail(error, "usage", "a threshold's ratio is a number from 0 to 1");
	return request_number(part, "threshold_size", &condition->threshold_size, error);
}

/* The rule of an event is checked when its hidden session gets it. */
static bool read_condition(struct condition *condition, json_t *given, struct error *error)
{
	const struct form *form =
		take_members(condition_forms, "condition", given, &condition->members, error);
	const struct request part = { .arguments = condition->members };

	if (!form)
		return false;
	condition->type = (enum condition_type)(form - condition_forms);
	condition->kernel = request_is_kernel(&part);
	if (!condition->kernel && json_object_get(condition->members, "domain"))
		return fail(error, "usage", "a condition's domain is \"kernel\", or left out");
	if (!condition->kernel && json_object_get(condition->members, "rule_type"))
		return fail(error, "usage", "only a rule of the kernel has a type");
	if (condition->type == CONDITION_EVENT)
		return read_captures(condition, error);
	if (has_member(form, "channel") &&
	    (!request_required_text(&part, "channel", &condition->channel, error) ||
	     !check_name("channel", condition->channel, MAX_CHANNEL_NAME, "/,", error)))
		return false;
	return read_session(&part, &condition->session, error) &&
	       (!has_member(form, "threshold_size") || read_threshold(condition, &part, error));
}

/* A default is settled now, while the home of the trigger's owner is known. */
static bool read_destination(struct action *action, const struct request *request,
			     struct error *error)
{
	const struct request part = { .client = request->client,
				      .home = request->home,
				      .arguments = action->members };
	AUTO_JSON json_t *destination = NULL;

	return destination_read(&part, false, &destination, error) &&
	       (!destination ||
		!json_object_set_new(action->members, "spool",
				     json_string(member_text(destination, "spool"))) ||
		fail_memory(error));
}

static bool read_action(struct action *action, json_t *given, struct error *error)
{
	const struct form *form =
		take_members(action_forms, "action", given, &action->members, error);
	const struct request part = { .arguments = action->members };
	const char *name = NULL, *output = NULL;
	uint64_t max_size;

	if (!form)
		return false;
	action->command = form->command;
	action->once = json_object_get(action->members, "once_after");
	action->period = 1;
	if (action->once && json_object_get(action->members, "every"))
		return fail(error, "usage", "an action has one rate policy");
	if (!request_number(&part, action->once ? "once_after" : "every", &action->period, error) ||
	    !request_text(&part, "name", &name, error) ||
	    !request_text(&part, "output", &output, error) ||
	    !request_number(&part, "max_size", &max_size, error) ||
	    (name && !check_name("snapshot", name, MAX_CHANNEL_NAME, "/", error)))
		return false;
	if (!action->period)
		return fail(error, "usage", "a rate policy's count is at least 1");
	if (output && *output != '/')
		return fail(error, "usage", "the output directory '%.200s' is not an absolute path",
			    output);
	return !action->command || read_session(&part, &action->session, error);
}

static bool feeds_itself(const struct condition *condition, const struct action *action)
{
	return (condition->type == CONDITION_ROTATION_ONGOING ||
		condition->type == CONDITION_ROTATION_FINISHED) &&
	       action->command && !strcmp(action->command, "rotate") && !action->once &&
	       action->period == 1 && !strcmp(action->session, condition->session);
}

static bool read_trigger(struct trigger *trigger, const struct request *request,
			 struct error *error)
{
	const json_t *arguments = request->arguments;
	const json_t *actions = json_object_get(arguments, "actions");

	if (!read_condition(&trigger->condition, json_object_get(arguments, "condition"), error))
		return false;
	if (!json_array_size(actions) || json_array_size(actions) > MAX_ACTIONS)
		return fail(error, "usage", "a trigger has from 1 to %d actions", MAX_ACTIONS);
	for (size_t i = 0; i < json_array_size(actions); i++) {
		struct action *action = &trigger->actions[trigger->action_count++];

		if (!read_action(action, json_array_get(actions, i), error) ||
		    !read_destination(action, request, error))
			return false;
		if (feeds_itself(&trigger->condition, action))
			return fail(error, "usage",
				    "each rotation of session %s would cause the next, for ever",
				    action->session);
		trigger->controls_sessions |= action->command != NULL;
	}
	return true;
}

struct trigger *trigger_parse(const struct request *request, struct error *error)
{
	struct trigger *trigger = calloc(1, sizeof(*trigger));

	if (trigger ? read_trigger(trigger, request, error) : fail_memory(error))
		return trigger;
	trigger_free(trigger);
	return NULL;
}

static json_t *describe_action(const struct action *action)
{
	AUTO_JSON json_t *description = json_deep_copy(action->members);
	json_t *counts = json_pack("{sI sI sI so?}", "done", (json_int_t)action->done, "merged",
				   (json_int_t)action->merged, "failed", (json_int_t)action->failed,
				   "last_error",
				   action->failed ? json_text(action->last_error.message) : NULL);

	return json_object_update_new(description, counts) ? NULL : json_incref(description);
}

json_t *trigger_describe(const struct trigger *trigger)
{
	AUTO_JSON json_t *actions = json_array();

	for (size_t i = 0; i < trigger->action_count; i++)
		if (json_array_append_new(actions, describe_action(&trigger->actions[i])))
			return NULL;
	return json_pack("{ss sI so sO sI sI sI}", "name", trigger->name, "owner_uid",
			 (json_int_t)trigger->owner.credentials.uid, "condition",
			 json_deep_copy(trigger->condition.members), "actions", actions, "fired",
			 (json_int_t)trigger->fired, "pending",
			 (json_int_t)(trigger->fired - trigger->handled), "lost", (json_int_t)0);
}

void trigger_free(struct trigger *trigger)
{
	if (!trigger)
		return;
	for (size_t i = 0; i < trigger->action_count; i++) {
		json_decref(trigger->actions[i].members);
		buffer_free(&trigger->actions[i].notices);
	}
	json_decref(trigger->condition.members);
	free(trigger);
}

json_t *trigger_ask(struct daemon *daemon, const struct client *owner, const char *command,
		    json_t *members, struct error *error)
{
	AUTO_JSON json_t *message = members;

	if (json_object_update_new(message,
				   json_pack("{si ss}", "version", 1, "command", command))) {
		fail_memory(error);
		return NULL;
	}

	AUTO_JSON json_t *reply = commands_run(daemon, owner, message);
	if (!reply)
		fail_memory(error);
	return reply && control_accepted(reply, error) ? json_incref(reply) : NULL;
}
