#include "daemon/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"
#include "daemon/diagnosis/summary.h"
#include "daemon/triggers/trigger.h"
#include "daemon/triggers/triggers.h"
#include "drain/journal.h"
#include "shm/process_file.h"

#define SESSION_FILE "session.json"
#define DAEMON_FILE "daemon.json"

enum {
	STORE_VERSION = 1
};

/* Takes over the object. */
static bool write_file(const char *folder, const char *name, json_t *object, struct error *error)
{
	AUTO_JSON json_t *owned = object;
	AUTO_FREE char *text = json_object_set_new(owned, "version", json_integer(STORE_VERSION))
				       ? NULL
				       : json_dumps(owned, JSON_COMPACT);

	if (!text)
		return fail_memory(error);

	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, folder);
	return (directory >= 0 && os_replace_file(directory, name, text, strlen(text), 0600)) ||
	       fail_errno(error, "cannot write %s/%s", folder, name);
}

static json_t *read_file(const char *folder, const char *name)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);

	AUTO_JSON json_t *object = json_load_file(path, 0, NULL);
	return member_number(object, "version") == STORE_VERSION ? json_incref(object) : NULL;
}

json_t *store_describe_credentials(const struct credentials *credentials)
{
	AUTO_JSON json_t *groups = json_array();

	for (size_t i = 0; i < credentials->group_count; i++)
		if (json_array_append_new(groups, json_integer(credentials->groups[i])))
			return NULL;
	return json_pack("{sI sI sO}", "uid", (json_int_t)credentials->uid, "gid",
			 (json_int_t)credentials->gid, "groups", groups);
}

void store_read_credentials(const json_t *stored, struct credentials *credentials)
{
	const json_t *groups = json_object_get(stored, "groups");

	credentials->uid = (uid_t)member_number(stored, "uid");
	credentials->gid = (gid_t)member_number(stored, "gid");
	credentials->group_count = SMALLER(json_array_size(groups), (size_t)MAX_GROUPS);
	for (size_t i = 0; i < credentials->group_count; i++)
		credentials->groups[i] = (gid_t)json_integer_value(json_array_get(groups, i));
}

bool store_session(const struct request *request, const struct session *session,
		   struct error *error)
{
	char folder[PATH_MAX];
	size_t index = 0;
	int failed = 0;

	/* A trigger makes its own again. */
	if (session->hidden)
		return true;

	AUTO_JSON json_t *description = description_of(request, session);
	LIST_FOR_EACH(channel, session->selection.channels)
		failed |= json_object_update_new(
			json_array_get(json_object_get(description, "channels"), index++),
			json_pack("{ss sI}", "id", id_name(channel->config.id).text, "unrecorded",
				  (json_int_t)channel->unrecorded));
	failed |= json_object_update_new(
		description,
		json_pack("{so sb sI si si}", "owner", store_describe_credentials(&session->owner),
			  "was_started", session->was_started, "statedump",
			  (json_int_t)session->statedump, "snapshot_outputs_added",
			  session->snapshot_outputs_added, "snapshot_count",
			  session->snapshot_count));
	if (failed)
		return fail_memory(error);
	snprintf(folder, sizeof(folder), "%s/" PRIVATE_FOLDER, recorder_folder(session->recorder));
	return write_file(folder, SESSION_FILE, json_incref(description), error);
}

void store_counts(struct daemon *daemon, struct session *session)
{
	const struct client owner = { session->owner, -1 };
	const struct request request = { .daemon = daemon, .client = &owner, .home = "" };
	struct error error;

	if (!session->busy && TAKE(session->counts_unstored, false) &&
	    !store_session(&request, session, &error))
		daemon_log("session %s: %s", session->name, error.message);
}

static json_t *describe_triggers(void)
{
	AUTO_JSON json_t *list = json_array();
	WITH_TRIGGERS;

	LIST_FOR_EACH(trigger, triggers.first) {
		if (trigger->state != TRIGGER_READY)
			continue;

		AUTO_JSON json_t *actions = json_array();
		for (size_t i = 0; i < trigger->action_count; i++)
			if (json_array_append_new(actions,
						  json_deep_copy(trigger->actions[i].members)))
				return NULL;
		if (json_array_append_new(
			    list, json_pack("{so s{ss so sO}}", "owner",
					    store_describe_credentials(&trigger->owner.credentials),
					    "request", "name", trigger->name, "condition",
					    json_deep_copy(trigger->condition.members), "actions",
					    actions)))
			return NULL;
	}
	return json_incref(list);
}

bool store_daemon(const struct daemon *daemon, struct error *error)
{
	AUTO_JSON json_t *currents = json_array();

	LIST_FOR_EACH(current, daemon->currents)
		if (json_array_append_new(currents,
					  json_pack("{sI ss ss}", "uid", (json_int_t)current->uid,
						    "home", current->home, "session",
						    current->session->name)))
			return fail_memory(error);
	return write_file(
		daemon->rundir_path, DAEMON_FILE,
		json_pack("{sO so}", "currents", currents, "triggers", describe_triggers()), error);
}

struct path {
	char text[2 * PATH_MAX];
};

static struct path session_file(const char *folder)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/" PRIVATE_FOLDER "/" SESSION_FILE, folder);
	return path;
}

bool store_has_session(const char *folder)
{
	struct path private;
	struct stat status;

	/* Any user can add to a folder of root's daemon that is half removed. */
	snprintf(private.text, sizeof(private.text), "%s/" PRIVATE_FOLDER, folder);
	if (!lstat(private.text, &status) &&
	    (status.st_uid != geteuid() || !S_ISDIR(status.st_mode)))
		return false;
	return !access(session_file(folder).text, F_OK) || errno != ENOENT;
}

json_t *store_read_session(const char *folder, struct error *error)
{
	json_t *stored = read_file(folder, PRIVATE_FOLDER "/" SESSION_FILE);

	if (!stored)
		fail(error, "system", "cannot read %s", session_file(folder).text);
	return stored;
}

void store_remove_session(const struct session *session)
{
	unlink(session_file(recorder_folder(session->recorder)).text);
}

json_t *store_read_daemon(const struct daemon *daemon)
{
	return read_file(daemon->rundir_path, DAEMON_FILE);
}

void store_remove_daemon(const struct daemon *daemon)
{
	unlinkat(daemon->rundir, DAEMON_FILE, 0);
}
