#include <stdio.h>
#include <string.h>

#include "cli/call.h"
#include "cli/destination.h"
#include "cli/local_relay.h"
#include "cli/options.h"
#include "cli/paths.h"
#include "cli/terminal.h"
#include "control/network.h"

enum {
	SESSION,
	OUTPUT,
	URL,
	NO_OUTPUT,
	SNAPSHOT,
	LIVE
};

static const struct parameter parameters[] = {
	[SESSION] = { .kind = KIND_TEXT,
		      .placeholder = "SESSION",
		      .help = "Its name (default: auto-DATE-TIME)" },
	[OUTPUT] = { "output", 'o', KIND_PATH, "DIR",
		     .help = "Where to write (default: ~/lttng-traces/SESSION-DATE-TIME)",
		     .choice = 1 },
	[URL] = { "set-url", 'U', KIND_TEXT, "URL",
		  "A relay, as net://HOST[:PORT[:PORT]][/PATH], or file:///DIR", .choice = 1 },
	[NO_OUTPUT] = { "no-output", .help = "Write no trace, and set no snapshot output",
			.choice = 1 },
	[SNAPSHOT] = { "snapshot", .help = "Keep the newest events in memory for 'snapshot record'",
		       .choice = 2 },
	[LIVE] = { "live", 0, KIND_DURATION, "TIME",
		   "Let viewers watch at the relay, this far behind (default: 1s)", .choice = 2,
		   .optional = true },
	{ "shm-path", 0, KIND_PATH, "DIR", "Keep the rings there, for 'recover' after a crash",
	  .key = "shm_path" },
	DESTINATION_OPTIONS,
	REFUSED("no-consumer", 0, "use --no-output"),
};

static bool add_live_timer(const struct call *call, json_t *request, struct error *error)
{
	const json_t *given = call->values[LIVE];
	const json_int_t timer =
		json_is_integer(given) ? json_integer_value(given) : NETWORK_LIVE_TIMER;

	if (!json_object_get(request, "url"))
		return fail(
			error, "usage",
			"a live session needs a relay; to watch a local one, use 'furrow tail'");
	if (!timer)
		return fail(error, "usage", "--live: the time must be more than zero");
	if (timer < 0 || timer > UINT32_MAX)
		return fail(error, "usage", "--live: the time is at most %u us", UINT32_MAX);
	return !json_object_set_new(request, "live", json_integer(timer)) || fail_memory(error);
}

static bool run(struct call *call, struct error *error)
{
	const struct stamp stamp = stamp_now();
	const char *name = option_text(call, SESSION);
	const char *place = option_text(call, call->values[URL] ? URL : OUTPUT);
	const bool has_place = place || option_named(call, "ctrl-url");
	char automatic[64], path[PATH_MAX];

	if (name && strchr(name, '/'))
		return fail(error, "usage",
			    "a session's name cannot hold '/'; for a path, use --output");
	if (call->values[NO_OUTPUT] && has_place)
		return fail(error, "usage", "give --no-output or --ctrl-url, not both");
	if (!call->values[NO_OUTPUT] && !has_place) {
		if (!call->values[LIVE] &&
		    !path_default_output(name ? name : "auto", &stamp, path, error))
			return false;
		place = call->values[LIVE] ? NETWORK_LIVE_URL : path;
	}

	AUTO_JSON json_t *request = destination_read(call, place, error);
	if (!request || (call->values[LIVE] && !add_live_timer(call, request, error)))
		return false;
	/* A relay stays after the command, so it is started only once there is a daemon. */
	if (call->values[LIVE] && !has_place &&
	    !(call_connect(call, error) && local_relay_ensure(request, error)))
		return false;
	snprintf(automatic, sizeof(automatic), "auto-%s", stamp.text);

	AUTO_JSON json_t *arguments =
		json_pack("{so sb}", "session", json_string_nocheck(name ? name : automatic),
			  "snapshot", call->values[SNAPSHOT] != NULL);
	if (json_object_update(arguments, request))
		return fail_memory(error);
	return call_present(call, call_ask(call, error, "create", "O", arguments));
}

static void show(const struct call *call, const json_t *result)
{
	const bool snapshot = call->values[SNAPSHOT];
	const struct network_text relay =
		snapshot ? network_control_url(result) : network_output(result);

	say("%s %s created.",
	    snapshot		 ? "Snapshot session"
	    : call->values[LIVE] ? "Live session"
				 : "Session",
	    member_text(result, "session"));
	if (!call->values[NO_OUTPUT])
		say("%s %s",
		    snapshot ? "Default snapshot output set to" : "Traces will be output to",
		    *member_text(result, "url") ? relay.text : member_text(result, "output"));
	if (call->values[LIVE])
		say("Live timer interval set to %lld us", member_number(result, "live"));
}

const struct command create_command = {
	.name = "create",
	.summary = "Create a session and make it the current one",
	.example = "create demo --output=/tmp/demo",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
	.starts_daemon = true,
};
