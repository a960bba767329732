#include <string.h>
#include <sys/stat.h>

#include "base/nearest.h"
#include "cli/call.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "cli/saved/folder.h"
#include "cli/terminal.h"
#include "control/network.h"
#include "control/saved.h"

enum {
	SESSION,
	ALL,
	FORCE,
	INPUT_PATH,
	OVERRIDE_NAME,
	OVERRIDE_URL
};

static const struct parameter parameters[] = {
	[SESSION] = { .kind = KIND_TEXT,
		      .placeholder = "SESSION",
		      .help = "The saved session (default: all)",
		      .choice = 1 },
	[ALL] = { "all", 'a', .help = "Every saved session", .choice = 1 },
	[FORCE] = { "force", 'f', .help = "Replace a session that exists" },
	[INPUT_PATH] = { "input-path", 'i', KIND_PATH, "PATH",
			 .help = "A file or folder (default: ~/.lttng/sessions, "
				 "then " SYSTEM_SESSIONS_FOLDER ")" },
	[OVERRIDE_NAME] = { "override-name", 0, KIND_TEXT, "NAME",
			    .help = "Give the session this name" },
	[OVERRIDE_URL] = { "override-url", 'U', KIND_TEXT, "URL",
			   .help = "Write to this path or file:// URL, or send to net://HOST" },
};

struct search {
	const char *wanted; /* Null for all. */
	json_t *sessions;   /* By name, in the order found. */
	json_t *problems;   /* Why files could not be read. */
};

static bool is_over(const struct search *search)
{
	return search->wanted && json_object_get(search->sessions, search->wanted);
}

/* Of two sessions with one name, the first counts. */
static bool search_file(struct search *search, const char *path, struct error *error)
{
	AUTO_JSON json_t *sessions = saved_read(path, error);
	json_t *session;
	size_t i;

	json_array_foreach(sessions, i, session) {
		const char *name = member_text(session, "name");
		const json_t *earlier = json_object_get(search->sessions, name);

		if (earlier && !search->wanted)
			say_warning(
				"%s:%lld: the session %s is passed over, since %s has it first.",
				path, member_number(session, "line"), name,
				member_text(earlier, "file"));
		if (!earlier && json_object_set(search->sessions, name, session))
			return fail_memory(error);
	}
	return sessions;
}

/* The file that is named after the wanted session is the one that the user means. */
static bool search_namesake(struct search *search, const char *folder, struct error *error)
{
	AUTO_BUFFER struct buffer path = { 0 };
	struct stat status;

	buffer_printf(&path, "%s/%s" SAVED_SUFFIX, folder, search->wanted);
	if (path.failed)
		return fail_memory(error);
	return stat(path.data, &status) || !S_ISREG(status.st_mode) ||
	       search_file(search, path.data, error);
}

static bool search_folder(struct search *search, const char *folder, struct error *error)
{
	if (search->wanted && !strchr(search->wanted, '/') && !is_over(search) &&
	    !search_namesake(search, folder, error))
		return false;
	if (is_over(search) || (access(folder, F_OK) && errno == ENOENT))
		return true;

	AUTO_JSON json_t *paths = saved_list(folder, error);
	/* A broken file must not keep its neighbours from loading. */
	for (size_t i = 0; i < json_array_size(paths) && !is_over(search); i++)
		if (!search_file(search, json_string_value(json_array_get(paths, i)), error) &&
		    json_array_append_new(search->problems, json_string_nocheck(error->message)))
			return fail_memory(error);
	return paths;
}

static bool search_everywhere(struct search *search, const char *input, struct error *error)
{
	char own[PATH_MAX];
	struct stat status;

	if (input && !stat(input, &status) && S_ISDIR(status.st_mode))
		return search_folder(search, input, error);
	if (input)
		return search_file(search, input, error);
	if (*rundir_home() &&
	    !(own_sessions_folder(own, error) && search_folder(search, own, error)))
		return false;
	return access(SYSTEM_SESSIONS_FOLDER, R_OK) ||
	       search_folder(search, SYSTEM_SESSIONS_FOLDER, error);
}

static bool fail_to_find(const struct search *search, const char *input, struct error *error)
{
	struct nearest nearest = { .word = search->wanted };
	char own[PATH_MAX] = "~/.lttng/sessions";
	const char *name, *rest = input ? "" : " or " SYSTEM_SESSIONS_FOLDER;
	const json_t *session;

	if (!input && !own_sessions_folder(own, error))
		return false;
	if (!search->wanted)
		return fail(error, "no-session",
			    "no saved session (*" SAVED_SUFFIX ") found in %s%s",
			    input ? input : own, rest);
	json_object_foreach(search->sessions, name, session)
		nearest_consider(&nearest, name);
	if (nearest.name)
		return fail(error, "no-session",
			    "the session %s was not found in %s%s; did you mean %s?",
			    search->wanted, input ? input : own, rest, nearest.name);
	return fail(error, "no-session", "the session %s was not found in %s%s%s", search->wanted,
		    input ? input : own, rest,
		    access(search->wanted, F_OK) ? "" : "; to load a file, use --input-path");
}

static json_t *send_request(void *context, const char *command, json_t *arguments,
			    struct error *error)
{
	struct call *call = context;
	json_t *reply = arguments ? call_ask(call, error, command, "O", arguments)
				  : call_ask(call, error, command, "{}");

	/* The loader picks those that matter. */
	json_array_clear(call->control.warnings);
	return reply;
}

static bool load_one(struct call *call, json_t *session, struct error *error)
{
	AUTO_JSON json_t *warnings = json_array();
	const struct saved_loader loader = { send_request, call, warnings, call->values[FORCE] };

	if (!warnings)
		return fail_memory(error);
	if (!saved_override(session, option_text(call, OVERRIDE_NAME),
			    option_text(call, OVERRIDE_URL), error) ||
	    !saved_load(&loader, session, error))
		return false;
	json_decref(call->control.warnings);
	call->control.warnings = TAKE(warnings, NULL);
	return call_present(call,
			    json_pack("{sO sO sO}", "session", json_object_get(session, "name"),
				      "path", json_object_get(session, "file"), "active",
				      json_object_get(session, "active"))) ||
	       fail_memory(error);
}

/* An item is a session, or the reason why a file could not be read. */
static bool take_item(struct call *call, json_t *item, struct error *error)
{
	if (json_is_string(item))
		return fail(error, "usage", "%s", json_string_value(item));
	return load_one(call, item, error);
}

static bool take_all(struct call *call, const struct search *search, struct error *error)
{
	struct error latest;
	bool failed = false;
	const char *name;
	json_t *item;
	size_t i;

	json_object_foreach(search->sessions, name, item)
		if (!search->wanted && json_array_append(search->problems, item))
			return fail_memory(error);
	/* Not call_each(), which gives up at a failure that comes before the first request. */
	json_array_foreach(search->problems, i, item) {
		if (take_item(call, item, &latest))
			continue;
		if (failed)
			call_report(call, error);
		failed = true;
		*error = latest;
		if (!strcmp(error->code, CONTROL_NO_DAEMON) || !strcmp(error->code, "timeout"))
			break;
	}
	return !failed;
}

static bool resolve_override(struct call *call, struct error *error)
{
	const char *place = option_text(call, OVERRIDE_URL);
	char path[PATH_MAX];

	if (!place || network_is_url(place))
		return true;
	return path_absolute(place, path, error) &&
	       (!json_string_set_nocheck(call->values[OVERRIDE_URL], path) || fail_memory(error));
}

static bool run(struct call *call, struct error *error)
{
	const char *input = option_text(call, INPUT_PATH);
	AUTO_JSON json_t *sessions = json_object();
	AUTO_JSON json_t *problems = json_array();
	struct search search = { option_text(call, SESSION), sessions, problems };

	if (!sessions || !problems)
		return fail_memory(error);
	if (!resolve_override(call, error) || !search_everywhere(&search, input, error))
		return false;
	if (is_over(&search))
		return load_one(call, json_object_get(sessions, search.wanted), error);
	if (search.wanted) {
		/* It may be in a file that could not be read. */
		if (!take_all(call, &search, error))
			call_report(call, error);
		return fail_to_find(&search, input, error);
	}
	if (call->values[OVERRIDE_NAME] && json_object_size(sessions) > 1)
		return fail(error, "usage",
			    "--override-name needs SESSION, since %zu are saved there",
			    json_object_size(sessions));
	if (!json_object_size(sessions) && !json_array_size(problems))
		return fail_to_find(&search, input, error);
	return take_all(call, &search, error);
}

static void show(const struct call *call, const json_t *result)
{
	(void)call;
	say("Session %s has been loaded successfully from %s%s", member_text(result, "session"),
	    member_text(result, "path"), member_flag(result, "active") ? ", and is started" : "");
}

const struct command load_command = {
	.name = "load",
	.summary = "Make sessions from saved files",
	.example = "load demo --input-path=/tmp/sessions",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
	.starts_daemon = true,
};
