#include "lttng/commands/mi.h"

#include <string.h>

#include "cli/options.h"
#include "control/network.h"
#include "control/saved_names.h"
#include "lttng/commands/outcome.h"

#define APP_PREFIX "$app."

static bool is_done(const json_t *step)
{
	return !member_flag(step, "refused");
}

static const char *given(const char *option)
{
	return json_string_value(option_named(outcome.call, option));
}

/* The caller owns the reply, which is null if the session has gone. */
static json_t *describe(const json_t *step)
{
	struct error unused;

	return outcome_ask("describe", outcome_session(step), &unused);
}

static void add_created(xmlNode *parent, const json_t *step)
{
	AUTO_JSON json_t *summary = json_deep_copy(step);

	outcome.incomplete |=
		json_object_set(summary, "name", json_object_get(step, "session")) != 0;
	mi_session(parent, summary);
}

static void add_named(xmlNode *parent, const json_t *step)
{
	xml_text(xml_open(parent, "session"), "name", member_text(step, "session"));
}

static void add_switched(xmlNode *parent, const json_t *step)
{
	if (member_flag(step, "already"))
		return;

	xmlNode *session = xml_open(parent, "session");
	xml_text(session, "name", member_text(step, "session"));
	xml_flag(session, "enabled", outcome.call->command == &start_command);
}

static void add_destroyed(xmlNode *parent, const json_t *step)
{
	const json_t *before = find_named(outcome.before, member_text(step, "session"));

	mi_session(parent, before ? before : json_object_get(step, "summary"));
}

static void add_cleared(xmlNode *parent, const json_t *step)
{
	AUTO_JSON json_t *reply = describe(step);

	if (reply)
		mi_session(parent, json_object_get(reply, "summary"));
}

static void add_enabled_channel(xmlNode *parent, const json_t *step)
{
	const char *name = member_text(step, "channel");
	AUTO_JSON json_t *reply = describe(step);
	const json_t *channel = control_find_channel(json_object_get(reply, "summary"),
						     control_is_kernel(step), name);

	xml_flag(mi_channel(parent, name, channel ? channel : step), "success", is_done(step));
}

static void add_disabled(xmlNode *node, const char *name, const json_t *step)
{
	xml_text(node, "name", name);
	xml_flag(node, "enabled", !is_done(step));
	xml_flag(node, "success", is_done(step));
}

static void add_disabled_channel(xmlNode *parent, const json_t *step)
{
	add_disabled(xml_open(parent, "channel"), member_text(step, "channel"), step);
}

static void add_enabled_event(xmlNode *parent, const json_t *step)
{
	xml_flag(mi_event(parent, step, step, is_done(step), false), "success", is_done(step));
}

static void add_disabled_event(xmlNode *output, const json_t *step)
{
	if (!xmlFirstElementChild(output))
		xml_text(xml_open(output, "channel"), "name", outcome_channel(step));
	add_disabled(xml_open(xml_child(xml_child(output, "channel"), "events"), "event"),
		     member_flag(step, "all") ? "*" : member_text(step, "pattern"), step);
}

/* The schema has no word for some contexts; as in a saved session, they are a provider's. */
static void add_context_type(xmlNode *context, const char *name)
{
	const char *type = saved_context_type(name), *colon = strchr(name, ':');
	char provider[256] = SAVED_PROVIDER;

	if (type) {
		xml_text(context, "type", type);
		return;
	}
	if (colon && !strncmp(name, APP_PREFIX, strlen(APP_PREFIX))) {
		name += strlen(APP_PREFIX);
		snprintf(provider, sizeof(provider), "%.*s", (int)(colon - name), name);
		name = colon + 1;
	}

	xmlNode *app = xml_open(context, "app");
	xml_text(app, "provider_name", provider);
	xml_text(app, "ctx_name", name);
}

static void add_contexts(xmlNode *parent, const json_t *step)
{
	const json_t *name;
	size_t i;

	json_array_foreach(json_object_get(step, "contexts"), i, name) {
		xmlNode *context = xml_open(parent, "context");

		add_context_type(context, json_string_value(name));
		xml_text(context, "symbol", json_string_value(name));
		if (!option_named(outcome.call, "list"))
			xml_flag(context, "success", is_done(step));
	}
}

static void add_tracked(xmlNode *parent, const json_t *step)
{
	const char *attribute = member_text(step, "attribute"), *name = member_text(step, "name");
	xmlNode *value = xml_open(mi_tracked_values(parent, attribute), attribute);
	xmlNode *type = xml_open(value, "type");

	if (member_flag(step, "all"))
		xml_flag(type, "all", true);
	else if (name[strspn(name, "0123456789")])
		xml_text(type, "name", name);
	else
		xml_number(type, "id",
			   json_integer_value(json_array_get(json_object_get(step, "values"), 0)));
	xml_flag(value, "success", is_done(step));
}

static void add_snapshot_output(xmlNode *snapshot, const json_t *output, const char *session)
{
	const json_t *network = network_of(output);

	xml_member(snapshot, "id", output, "id");
	xml_member(snapshot, "name", output, "name");
	/* LTTng repeats a new output's URL as it was typed. */
	if (network)
		xml_text(snapshot, "ctrl_url",
			 session ? member_text(network, "url") : network_control_url(network).text);
	else
		xml_member(snapshot, "ctrl_url", output, "path");
	xml_text(snapshot, session ? "session_name" : "data_url",
		 session ?: network_data_url(network).text);
	xml_member(snapshot, "max_size", output, "max_size");
}

static void add_snapshot(xmlNode *parent, const json_t *step)
{
	const char *action = json_string_value(outcome_operand()),
		   *session = member_text(step, "session");
	const json_t *output = json_object_get(step, "snapshot_output");

	xml_text(parent, "name", action);
	parent = xml_open(parent, "output");
	if (!is_done(step) || !action)
		return;
	if (!strcasecmp(action, "list-output")) {
		add_named(parent, step);
		parent = xml_open(xml_child(parent, "session"), "snapshots");
		if (json_is_object(output))
			add_snapshot_output(xml_open(parent, "snapshot"), output, NULL);
		return;
	}

	xmlNode *snapshot = xml_open(parent, "snapshot");
	if (!strcasecmp(action, "add-output")) {
		add_snapshot_output(snapshot, output, session);
	} else if (!strcasecmp(action, "del-output")) {
		xml_member(snapshot, "id", step, "id");
		xml_member(snapshot, "name", step, "name");
		xml_text(snapshot, "session_name", session);
	} else {
		xml_member(snapshot, "ctrl_url", step,
			   *member_text(step, "url") ? "url" : "output");
		if (*member_text(step, "data_url"))
			xml_member(snapshot, "data_url", step, "data_url");
	}
}

static void add_location(xmlNode *location, const json_t *step)
{
	struct error ignored;
	struct url url;

	if (!network_address(step, &url, &ignored)) {
		xml_member(xml_open(location, "local"), "absolute_path", step, "path");
		return;
	}

	xmlNode *relay = xml_open(location, "relay");
	xml_text(relay, "host", url.host);
	xml_number(relay, "control_port", url.port);
	xml_number(relay, "data_port", url.data_port);
	xml_text(relay, "protocol", "TCP");
	xml_member(relay, "relative_path", step, "path");
}

static void add_rotation(xmlNode *parent, const json_t *step)
{
	xmlNode *rotation = xml_open(parent, "rotation");
	const bool done = *member_text(step, "path") && !member_number(step, "unsent");

	xml_text(rotation, "session_name", member_text(step, "session"));
	xml_text(rotation, "state", done ? "COMPLETED" : "ONGOING");
	if (done)
		add_location(xml_open(rotation, "location"), step);
}

static void add_schedules(xmlNode *parent, const json_t *step)
{
	static const char *const keys[] = { "timer", "size" };
	const char *session = outcome_session(step);
	const json_t *values =
		outcome.before ? json_object_get(find_named(outcome.before, session), "rotation")
			       : step;

	xml_text(parent, "session_name", session);
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (!member_number(values, keys[i]) || !option_named(outcome.call, keys[i]))
			continue;

		xmlNode *result = xml_open(parent, "rotation_schedule_result");
		mi_schedule(xml_open(result, "rotation_schedule"), !i,
			    member_number(values, keys[i]));
		xml_flag(result, "success", is_done(step));
	}
}

static void add_regenerated(xmlNode *parent, const json_t *step)
{
	xml_text(parent, "name",
		 outcome.call->command == &metadata_command ? "regenerate"
							    : member_text(step, "what"));
}

/* One element tells of the whole command, however many sessions it took. */
static void add_saved(xmlNode *parent, const json_t *step)
{
	const bool loads = outcome.call->command == &load_command;
	const char *name = json_string_value(outcome_operand());
	const char *path = given(loads ? "input-path" : "output-path");

	(void)step;
	xml_text(xml_open(parent, "session"), "name", name ? name : "*");
	if (path)
		xml_text(parent, "path", path);
	if (!loads)
		return;

	xmlNode *overrides = xml_open(parent, "overrides");
	if (given("override-name"))
		xml_text(overrides, "name", given("override-name"));
	if (given("override-url"))
		xml_text(overrides, "url", given("override-url"));
}

static void add_trigger(xmlNode *parent, const json_t *step)
{
	mi_trigger(parent, step, false);
}

static void add_removed_trigger(xmlNode *parent, const json_t *step)
{
	const json_t *trigger;
	size_t i;

	json_array_foreach(outcome.before, i, trigger)
		if (!strcmp(member_text(trigger, "name"), member_text(step, "name")) &&
		    member_number(trigger, "owner_uid") == member_number(step, "owner_uid"))
			mi_trigger(parent, trigger, false);
}

static void add_triggers(xmlNode *parent, const json_t *step)
{
	const json_t *trigger;
	size_t i;

	json_array_foreach(json_object_get(step, "triggers"), i, trigger)
		mi_trigger(parent, trigger, true);
}

static void add_version(xmlNode *parent, const json_t *step)
{
	char name[64];

	snprintf(name, sizeof(name), "furrow %s", member_text(step, "version"));
	xml_text(parent, "string", LTTNG_VERSION);
	xml_text(parent, "major", LTTNG_MAJOR);
	xml_text(parent, "minor", LTTNG_MINOR);
	xml_open(parent, "commit");
	xml_text(parent, "patchLevel", LTTNG_PATCH);
	xml_text(parent, "name", name);
	xml_text(parent, "description", "furrow, in the place of LTTng");
	xml_open(parent, "url");
	xml_text(parent, "license", "MIT");
}

enum steps {
	EACH_DONE,
	EACH, /* Refused ones too. */
	ONCE, /* The first, or null. */
};

static const struct form {
	const struct command *command;
	const char *container; /* Null if the steps go straight into the output. */
	void (*add)(xmlNode *parent, const json_t *step);
	enum steps steps;
	/* The name of a command that only looks, and so does not report success. */
	const char *query;
} forms[] = {
	{ &create_command, NULL, add_created, EACH_DONE, NULL },
	{ &set_session_command, "sessions", add_named, EACH_DONE, NULL },
	{ &start_command, "sessions", add_switched, EACH_DONE, NULL },
	{ &stop_command, "sessions", add_switched, EACH_DONE, NULL },
	{ &destroy_command, "sessions", add_destroyed, EACH_DONE, NULL },
	{ &clear_command, "sessions", add_cleared, EACH_DONE, NULL },
	{ &enable_channel_command, "channels", add_enabled_channel, EACH, NULL },
	{ &disable_channel_command, "channels", add_disabled_channel, EACH, NULL },
	{ &enable_event_command, "events", add_enabled_event, EACH, NULL },
	{ &disable_event_command, NULL, add_disabled_event, EACH, NULL },
	{ &add_context_command, "contexts", add_contexts, EACH, NULL },
	{ &track_command, "process_attr_trackers", add_tracked, EACH, NULL },
	{ &untrack_command, "process_attr_trackers", add_tracked, EACH, NULL },
	{ &snapshot_command, "snapshot_action", add_snapshot, EACH, NULL },
	{ &rotate_command, NULL, add_rotation, EACH_DONE, NULL },
	{ &enable_rotation_command, "rotation_schedule_results", add_schedules, ONCE, NULL },
	{ &disable_rotation_command, "rotation_schedule_results", add_schedules, ONCE, NULL },
	{ &regenerate_command, "regenerate_action", add_regenerated, EACH, NULL },
	{ &metadata_command, "metadata_action", add_regenerated, EACH, NULL },
	{ &save_command, "save", add_saved, ONCE, NULL },
	{ &load_command, "load", add_saved, ONCE, NULL },
	{ &add_trigger_command, NULL, add_trigger, EACH_DONE, NULL },
	{ &remove_trigger_command, NULL, add_removed_trigger, EACH_DONE, NULL },
	{ &list_triggers_command, "triggers", add_triggers, EACH_DONE, "list-trigger" },
	{ &list_command, NULL, mi_listing, ONCE, "list" },
	{ &status_command, NULL, mi_listing, ONCE, "list" },
	{ &version_command, "version", add_version, EACH_DONE, "version" },
};

static const struct form *form_of(const struct command *command)
{
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (forms[i].command == command)
			return &forms[i];
	return NULL;
}

bool mi_applies(const struct command *command)
{
	return form_of(command);
}

bool mi_write(bool success, struct error *error)
{
	const struct form *form = form_of(outcome.call->command);
	xmlNode *root = xml_begin();
	const json_t *step;
	size_t i;

	xml_text(root, "name", form->query ? form->query : form->command->name);

	xmlNode *parent = xml_open(root, "output");
	if (form->container)
		parent = xml_open(parent, form->container);
	if (form->steps == ONCE)
		form->add(parent, json_array_get(outcome.steps, 0));
	else
		json_array_foreach(outcome.steps, i, step)
			if (form->steps == EACH || is_done(step))
				form->add(parent, step);
	if (!form->query)
		xml_flag(root, "success", success);
	return xml_write(root, error);
}
