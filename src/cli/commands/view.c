#include <stdio.h>
#include <string.h>

#include "cli/call.h"
#include "cli/document.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "cli/process.h"
#include "control/network.h"

enum {
	TARGET,
	TRACE_PATH,
	VIEWER
};

static const struct parameter parameters[] = {
	[TARGET] = { .kind = KIND_TEXT,
		     .placeholder = "SESSION|DIR",
		     .help = "A session or a trace (default: the current session)",
		     .choice = 1 },
	[TRACE_PATH] = { "trace-path", 't', KIND_PATH, "DIR",
			 "A trace, even if a session has that name", .choice = 1 },
	[VIEWER] = { "viewer", 'e', KIND_TEXT, "COMMAND",
		     .help = "The reader and its options (default: babeltrace2)" },
};

/* The relay's live port is not the sender's to know, so this takes the default one. */
static bool find_on_relay(const json_t *summary, const json_t *network, char path[PATH_MAX],
			  struct error *error)
{
	const char *name = member_text(summary, "name");
	char host[HOST_NAME_MAX + 1] = "";
	struct url url;

	if (!network_address(network, &url, error))
		return false;
	if (!member_number(network, "live"))
		return fail(error, "no-output",
			    "session %s sends its trace to the relay %s; read it there, or create "
			    "a session with --live to watch it from here",
			    name, url.host);
	if (gethostname(host, sizeof(host) - 1))
		return fail_errno(error, "cannot find this host's name");
	snprintf(path, PATH_MAX, "net%s://%s/host/%s/%s", strchr(url.host, ':') ? "6" : "",
		 strcmp(url.host, "127.0.0.1") ? network_host(&url).text : "localhost", host, name);
	return true;
}

/* An absolute path, or the URL of a live session. */
static bool find_trace(struct call *call, char path[PATH_MAX], struct error *error)
{
	const char *target = option_text(call, TARGET);

	if (call->values[TRACE_PATH])
		return path_absolute(option_text(call, TRACE_PATH), path, error);
	if (target && strchr(target, '/'))
		return path_absolute(target, path, error);

	AUTO_JSON json_t *result =
		call_ask(call, error, "describe", "{sO*}", "session", call->values[TARGET]);
	const json_t *summary = json_object_get(result, "summary");
	const json_t *network =
		network_of(summary) ?: network_of(json_object_get(summary, "snapshot_output"));
	const char *output = member_text(summary, "output");
	if (network)
		return find_on_relay(summary, network, path, error);
	if (*output)
		return path_absolute(output, path, error);
	if (result)
		return fail(error, "no-output",
			    "session %s has no output, so there is no trace to view",
			    member_text(result, "session"));
	if (target && !access(target, F_OK))
		return path_absolute(target, path, error);
	if (target &&
	    (!strcmp(error->code, "no-session") || !strcmp(error->code, CONTROL_NO_DAEMON)))
		fail(error, "no-session", "there is no session or trace named '%s'", target);
	return false;
}

static const char *viewer_of(const struct call *call)
{
	return call->values[VIEWER] ? option_text(call, VIEWER) : "babeltrace2";
}

/* Returns only if it fails. */
static bool become_viewer(struct call *call, char *path, struct error *error)
{
	const char *viewer = viewer_of(call);
	AUTO_FREE char *text = strdup(viewer);
	AUTO_FREE char **words = calloc(strlen(viewer) + 3, sizeof(*words));
	size_t count = 0;
	char *rest;

	if (!text || !words)
		return fail_memory(error);
	for (char *word = strtok_r(text, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
		words[count++] = word;
	if (!count)
		return fail(error, "usage", "--viewer: the value is empty");
	if (network_is_url(path) && !call->values[VIEWER])
		words[count++] = "--input-format=lttng-live";
	words[count] = path;
	execvp(words[0], words);
	call->status = process_failure_status(errno);
	if (errno == ENOENT)
		return fail(error, "system",
			    "cannot find '%s'; install it, or name a reader with --viewer",
			    words[0]);
	return fail_errno(error, "cannot run '%s'", words[0]);
}

static bool run(struct call *call, struct error *error)
{
	char path[PATH_MAX];

	if (!find_trace(call, path, error))
		return false;
	if (!network_is_url(path) && access(path, R_OK))
		return fail_errno(error, "cannot read the trace %s", path);
	if (document_is_open())
		return call_present(call,
				    json_pack("{so so}", "path", json_string_nocheck(path),
					      "viewer", json_string_nocheck(viewer_of(call)))) ||
		       fail_memory(error);
	call_warn(call);
	return become_viewer(call, path, error);
}

const struct command view_command = {
	.name = "view",
	.summary = "Print the events of a session or a trace",
	.example = "view demo",
	PARAMETERS(parameters),
	.run = run,
};
