#include "lttng/sessiond/autoload.h"

#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "control/saved.h"
#include "daemon/commands.h"
#include "service/places.h"

#define AUTO_FOLDER "/sessions/auto"

static json_t *sessions;
static bool strict;

/* Whether to go on after this error. */
static bool tolerate(const struct error *error)
{
	if (!strict)
		daemon_log("not loaded: %s", error->message);
	return !strict;
}

static bool read_file(const char *path, struct error *error)
{
	AUTO_JSON json_t *found = saved_read(path, error);

	if (!found)
		return tolerate(error);
	return !json_array_extend(sessions, found) || fail_memory(error);
}

static bool read_folder(const char *folder, struct error *error)
{
	AUTO_JSON json_t *paths = saved_list(folder, error);

	for (size_t i = 0; i < json_array_size(paths); i++)
		if (!read_file(json_string_value(json_array_get(paths, i)), error))
			return false;
	return paths || tolerate(error);
}

/* Another user's folder would let that user choose where this daemon writes. */
static bool read_auto_folder(const char *folder, struct error *error)
{
	struct stat status;

	return stat(folder, &status) || status.st_uid != geteuid() || read_folder(folder, error);
}

bool autoload_read(const char *path, struct error *error)
{
	char own[PATH_MAX];
	struct stat status;

	strict = path != NULL;
	sessions = json_array();
	if (!sessions)
		return fail_memory(error);
	if (path && !stat(path, &status) && S_ISDIR(status.st_mode))
		return read_folder(path, error);
	if (path)
		return read_file(path, error);
	return (!home_place(own, AUTO_FOLDER) || read_auto_folder(own, error)) &&
	       (!uses_system_files() || read_auto_folder(SYSTEM_CONFIG_FOLDER AUTO_FOLDER, error));
}

/* The daemon asks itself, as its own user. */
static json_t *send_request(void *daemon, const char *command, json_t *arguments,
			    struct error *error)
{
	struct client self = { .fd = -1, .credentials = { .uid = geteuid(), .gid = getegid() } };
	AUTO_JSON json_t *request = json_pack("{si ss so}", "version", 1, "command", command,
					      "home", json_text(rundir_home()));
	AUTO_JSON json_t *reply = NULL;

	if (request && !(arguments && json_object_update(request, arguments)))
		reply = commands_run(daemon, &self, request);
	if (!reply) {
		fail_memory(error);
		return NULL;
	}
	return control_accepted(reply, error) ? TAKE(reply, NULL) : NULL;
}

static void unmake(struct daemon *daemon, const json_t *made)
{
	struct error ignored;
	json_t *request;
	size_t i;

	json_array_foreach(made, i, request)
		json_decref(send_request(daemon, "destroy", request, &ignored));
}

bool autoload_make(struct daemon *daemon, bool verbose, struct error *error)
{
	AUTO_JSON json_t *wanted = TAKE(sessions, NULL);
	AUTO_JSON json_t *warnings = json_array();
	AUTO_JSON json_t *made = json_array();
	const struct saved_loader loader = { send_request, daemon, warnings, false };
	json_t *item;
	size_t i;

	if (!warnings || !made)
		return fail_memory(error);
	json_array_foreach(wanted, i, item) {
		const char *name = member_text(item, "name"), *file = member_text(item, "file");

		if (saved_load(&loader, item, error)) {
			if (verbose)
				daemon_log("loaded session %s from %s", name, file);
			if (!json_array_append_new(made, json_pack("{ss}", "session", name)))
				continue;
			fail_memory(error);
		} else if (!strcmp(error->code, "session-exists")) {
			/* One that was adopted from a killed daemon goes on as it is. */
			daemon_log("not loaded: %s has session %s, which exists already", file,
				   name);
			continue;
		}
		if (!tolerate(error)) {
			unmake(daemon, made);
			return false;
		}
	}
	json_array_foreach(warnings, i, item)
		daemon_log("%s", json_string_value(item));
	return true;
}
