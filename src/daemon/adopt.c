#include "daemon/adopt.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "daemon/kernel/explain.h"
#include "daemon/kernel/wishes.h"
#include "daemon/store.h"
#include "daemon/triggers/trigger.h"
#include "drain/gate.h"
#include "drain/journal.h"
#include "kernel/feed.h"

static bool copy_text(char **copy, const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	*copy = text ? strdup(text) : NULL;
	return *copy || !text;
}

static bool restore_rules(struct request *request, struct channel *channel, const json_t *rules,
			  struct error *error)
{
	struct rule **link = &channel->rules;

	for (size_t i = 0; i < json_array_size(rules); i++, link = &(*link)->next) {
		request->arguments = json_array_get(rules, i);
		*link = request_rule(request, error);
		if (!*link)
			return false;
		(*link)->enabled = member_flag(request->arguments, "enabled");
		if ((*link)->kernel)
			kernel_examine_filter(*link);
		channel->rule_count++;
	}
	return true;
}

static bool restore_channel(struct request *request, const json_t *stored, struct error *error)
{
	struct selection *selection = &request->session->selection;
	const json_t *contexts = json_object_get(stored, "contexts");
	struct channel *channel = calloc(1, sizeof(*channel));

	if (!channel)
		return fail_memory(error);
	LIST_APPEND(selection->channels, channel);
	selection->channel_count++;
	channel->enabled = member_flag(stored, "enabled");
	channel->syscall_buffers = (uint32_t)member_number(stored, "syscall_buffers");
	channel->unrecorded = (uint64_t)member_number(stored, "unrecorded");
	if (selection->channel_count > MAX_CHANNELS || json_array_size(contexts) > MAX_CONTEXTS ||
	    !recorder_channel(request->session->recorder,
			      strtoull(member_text(stored, "id"), NULL, 16), &channel->config))
		return fail(error, "usage", "its files do not agree about its channels");
	for (size_t i = 0; i < json_array_size(contexts); i++) {
		channel->contexts[i] = strdup(json_string_value(json_array_get(contexts, i)) ?: "");
		if (!channel->contexts[i])
			return fail_memory(error);
		channel->context_count++;
	}
	return restore_rules(request, channel, json_object_get(stored, "rules"), error);
}

static bool restore_tracker(struct tracker *tracker, const json_t *values)
{
	if (!json_is_array(values))
		return true;
	*tracker =
		(struct tracker){ true, 0, calloc(json_array_size(values) + 1, sizeof(uint32_t)) };
	for (; tracker->values && tracker->count < json_array_size(values); tracker->count++)
		tracker->values[tracker->count] =
			(uint32_t)json_integer_value(json_array_get(values, tracker->count));
	return tracker->values;
}

static bool restore_settings(struct session *session, const json_t *stored)
{
	const json_t *output = json_object_get(stored, "snapshot_output");
	const json_t *rotation = json_object_get(stored, "rotation");

	snprintf(session->name, sizeof(session->name), "%s", member_text(stored, "name"));
	store_read_credentials(json_object_get(stored, "owner"), &session->owner);
	session->created = member_number(stored, "created");
	session->snapshot = member_flag(stored, "snapshot");
	session->active = member_flag(stored, "active");
	session->was_started = member_flag(stored, "was_started");
	session->statedump = (uint32_t)member_number(stored, "statedump");
	session->snapshot_outputs_added = (unsigned)member_number(stored, "snapshot_outputs_added");
	session->snapshot_count = (unsigned)member_number(stored, "snapshot_count");
	session->rotation = (struct rotation_schedule){ (uint64_t)member_number(rotation, "timer"),
							(uint64_t)member_number(rotation, "size") };
	session->snapshot_output.id = (unsigned)member_number(output, "id");
	session->snapshot_output.max_size = (uint64_t)member_number(output, "max_size");
	snprintf(session->snapshot_output.name, sizeof(session->snapshot_output.name), "%s",
		 member_text(output, "name"));
	for (int i = 0; i < TRACK_ATTRIBUTES; i++)
		if (!restore_tracker(&session->selection.trackers[i],
				     json_object_get(json_object_get(stored, "tracked"),
						     track_attribute_names[i])))
			return false;
	for (int i = 0; i < KERNEL_ATTRIBUTES; i++)
		if (!restore_tracker(&session->selection.kernel_trackers[i],
				     json_object_get(json_object_get(stored, "kernel_trackers"),
						     kernel_attribute_names[i])))
			return false;
	session->selection.kernel_children = member_flag(stored, "kernel_children");
	return copy_text(&session->snapshot_output.path, output, "path") &&
	       destination_restore(json_object_get(output, "network"),
				   &session->snapshot_output.network) &&
	       (session->snapshot ||
		destination_restore(json_object_get(stored, "network"), &session->network)) &&
	       copy_text(&session->shm_path, stored, "shm_path") &&
	       (session->snapshot || copy_text(&session->output, stored, "output"));
}

static bool restore(struct daemon *daemon, struct session *session, const json_t *stored,
		    struct error *error)
{
	const json_t *channels = json_object_get(stored, "channels");
	struct request request = { .daemon = daemon, .session = session };

	if (!restore_settings(session, stored))
		return fail_memory(error);
	if (daemon_session(daemon, session->name))
		return fail(error, "usage", "another session has its name");

	struct outlet *outlet = session->network ? outlet_new(session->network, session->id) : NULL;
	if (outlet)
		session->output = strdup(outlet->tree);

	const struct recorder_options options = { .rundir = daemon->rundir_path,
						  .id = session->id,
						  .output = session->output,
						  .outlet = outlet,
						  .owner = &session->owner,
						  .adopt = true,
						  .active = session->active,
						  .schedule = session->rotation };
	if (session->network && !session->output)
		fail_memory(error);
	else
		session->recorder = recorder_new(&options, error);
	if (!session->recorder) {
		if (outlet)
			outlet_free(outlet);
		return false;
	}
	for (size_t i = 0; i < json_array_size(channels); i++)
		if (!restore_channel(&request, json_array_get(channels, i), error))
			return false;
	kernel_wishes_resume(session);
	return true;
}

/* Sessions are listed in the order in which they were made. */
static void insert(struct daemon *daemon, struct session *session)
{
	struct session **link = &daemon->sessions;

	while (*link && (*link)->created <= session->created)
		link = &(*link)->next;
	session->next = TAKE(*link, session);
	daemon->session_count++;
}

struct adoption {
	struct daemon *daemon;
	struct error *error;
	bool failed;
};

static bool adopt_one(void *context, const char *name)
{
	struct adoption *adoption = context;
	char folder[PATH_MAX + NAME_MAX + sizeof(RUNDIR_SESSIONS)];
	struct error error;

	snprintf(folder, sizeof(folder), "%s/" RUNDIR_SESSIONS "/%s", adoption->daemon->rundir_path,
		 name);
	if (!store_has_session(folder)) {
		/* A trigger's, or one that was being made or destroyed. */
		gate_abandon(folder);
		return true;
	}

	AUTO_JSON json_t *stored = store_read_session(folder, &error);
	struct session *session = stored ? calloc(1, sizeof(*session)) : NULL;
	if (session) {
		session->id = strtoull(name, NULL, 16);
		if (restore(adoption->daemon, session, stored, &error)) {
			insert(adoption->daemon, session);
			daemon_log("adopted session %s", session->name);
			return true;
		}
	} else if (stored) {
		fail_memory(&error);
	}
	/* With no recorder to stop, or an end to come at once, nothing is removed. */
	adoption->failed = (session && session->recorder) || strcmp(error.code, "unsupported") != 0;
	if (adoption->failed)
		return fail(adoption->error, error.code,
			    "cannot adopt the session in %.400s: %.400s. To give it up, rescue its "
			    "events "
			    "with 'furrow recover' and remove that folder",
			    folder, error.message);
	daemon_log("%s; 'furrow recover %s' can rescue its events", error.message, folder);
	if (session)
		session_free(session);
	return true;
}

bool adopt_sessions(struct daemon *daemon, struct error *error)
{
	AUTO_CLOSE int sessions = os_open_directory(daemon->rundir, RUNDIR_SESSIONS);
	AUTO_JSON json_t *stored = store_read_daemon(daemon);
	const json_t *currents = json_object_get(stored, "currents");
	struct adoption adoption = { daemon, error, false };

	if (sessions < 0 || !os_list_directory(sessions, adopt_one, &adoption))
		return fail_errno(error, "cannot read %s/" RUNDIR_SESSIONS, daemon->rundir_path);
	for (size_t i = 0; i < json_array_size(currents); i++) {
		const json_t *current = json_array_get(currents, i);
		struct session *session = daemon_session(daemon, member_text(current, "session"));

		if (session)
			daemon_set_current(daemon, (uid_t)member_number(current, "uid"),
					   member_text(current, "home"), session);
	}
	if (!adoption.failed)
		kernel_sweep(daemon->rundir_path);
	return !adoption.failed;
}

void adopt_triggers(struct daemon *daemon)
{
	AUTO_JSON json_t *stored = store_read_daemon(daemon);
	const json_t *list = json_object_get(stored, "triggers");
	struct error error;

	/* Until all are back, the file must go on listing them. */
	daemon->adopting = true;
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *trigger = json_array_get(list, i);
		json_t *request = json_object_get(trigger, "request");
		struct client owner = { .fd = -1 };

		store_read_credentials(json_object_get(trigger, "owner"), &owner.credentials);

		AUTO_JSON json_t *reply =
			trigger_ask(daemon, &owner, "add-trigger", json_incref(request), &error);
		if (!reply)
			daemon_log("cannot adopt trigger %s: %s", member_text(request, "name"),
				   error.message);
	}
	pthread_mutex_lock(&daemon->lock);
	daemon->adopting = false;
	LIST_FOR_EACH(session, daemon->sessions)
		if (session->snapshot && !crashes_watch(daemon, &error))
			daemon_log("session %s: %s", session->name, error.message);
	pthread_mutex_unlock(&daemon->lock);
}
