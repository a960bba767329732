#include <string.h>

#include "base/platform.h"
#include "cli/call.h"
#include "cli/options.h"
#include "cli/record/folder.h"
#include "cli/record/private_daemon.h"
#include "cli/record/supervise.h"
#include "cli/summary.h"
#include "cli/terminal.h"

/* As with env and timeout, below the 126 and 127 of a command that cannot be run. */
enum {
	STATUS_CANNOT_RECORD = 125
};

#define SESSION "record"
#define DEFAULT_SUBBUF_SIZE (4 * MIB)
#define DEFAULT_NUM_SUBBUF 16

enum {
	OUTPUT,
	EVENTS,
	SUBBUF_SIZE,
	NUM_SUBBUF,
	COMMAND
};

static const struct parameter parameters[] = {
	[OUTPUT] = { "output", 'o', KIND_PATH, "DIR",
		     .help = "Where to write (default: ~/lttng-traces/COMMAND-DATE-TIME)" },
	[EVENTS] = { "event", 'e', KIND_LIST, "PATTERN",
		     .help = "The events to record; may be repeated (default: all)" },
	[SUBBUF_SIZE] = { "subbuf-size", 0, KIND_SIZE, "SIZE",
			  .help = "The size of a sub-buffer (default: 4M)" },
	[NUM_SUBBUF] = { "num-subbuf", 0, KIND_COUNT, "COUNT",
			 .help = "Sub-buffers in each CPU's ring (default: 16)" },
	[COMMAND] = { .kind = KIND_REST,
		      .placeholder = "COMMAND",
		      .help = "What to run and record",
		      .required = true },
};

static json_int_t number_or(const json_t *value, json_int_t otherwise)
{
	return value ? json_integer_value(value) : otherwise;
}

/* Drops a reply that says no more than that the request succeeded. */
static bool succeeded(json_t *reply)
{
	json_decref(reply);
	return reply;
}

static bool add_rule(struct call *call, json_t *pattern, struct error *error)
{
	return succeeded(call_ask(call, error, "enable-event", "{sO}", "pattern", pattern)) ||
	       !strcmp(error->code, "rule-exists");
}

static bool start_session(struct call *call, const char *output, struct error *error)
{
	const json_t *size = call->values[SUBBUF_SIZE], *count = call->values[NUM_SUBBUF];
	AUTO_JSON json_t *patterns =
		call->values[EVENTS] ? json_incref(call->values[EVENTS]) : json_pack("[s]", "*");

	if (!patterns)
		return fail_memory(error);
	return succeeded(call_ask(call, error, "create", "{ss so sb}", "session", SESSION, "output",
				  json_string_nocheck(output), "snapshot", false)) &&
	       succeeded(call_ask(call, error, "enable-channel", "{ss sb sI sI sb}", "channel",
				  "channel0", "overwrite", false, "subbuf_size",
				  number_or(size, DEFAULT_SUBBUF_SIZE), "num_subbuf",
				  number_or(count, DEFAULT_NUM_SUBBUF), "shrink",
				  !size && !count)) &&
	       succeeded(call_ask(call, error, "add-context", "{s[sss]}", "contexts", "vpid",
				  "vtid", "procname")) &&
	       call_each(call, patterns, add_rule, error) &&
	       succeeded(call_ask(call, error, "start", "{}"));
}

/* Returns the daemon's last word on the session. Sets `ran` once the command has been run. */
static json_t *record(struct call *call, struct private_daemon *daemon, const char *output,
		      bool *ran, struct error *error)
{
	if (!private_daemon_start(daemon, &call->control, error) ||
	    !start_session(call, output, error))
		return NULL;
	call_warn(call);
	control_disconnect(&call->control);

	*ran = supervise_run(call->rest, daemon->rundir, &call->status, error);
	if (!*ran || !private_daemon_reconnect(daemon, &call->control, error))
		return NULL;
	return call_ask(call, error, "destroy", "{ss}", "session", SESSION);
}

static bool run(struct call *call, struct error *error)
{
	struct private_daemon daemon = PRIVATE_DAEMON_INIT;
	struct folder folder;
	json_t *result = NULL;
	bool ran = false;

	if (call->no_sessiond)
		return fail(error, "usage",
			    "'record' starts its own daemon; leave out --no-sessiond");
	supervise_hold_signals();
	if (platform_check(error) &&
	    folder_make(&folder, option_text(call, OUTPUT), call->rest[0], error)) {
		result = record(call, &daemon, folder.path, &ran, error);
		control_disconnect(&call->control);
		private_daemon_end(&daemon);
		if (!ran)
			folder_undo(&folder);
	}
	if (!result && !call->status)
		call->status = STATUS_CANNOT_RECORD;
	return call_present(call, result);
}

static void show(const struct call *call, const json_t *result)
{
	const json_t *summary = json_object_get(result, "summary");

	say_aside("%s: %s; the trace is in %s", program_name(), summary_counts(summary).text,
		  member_text(summary, "output"));
	if (member_number(summary, "recorded") || member_number(summary, "lost"))
		return;
	say_warning(
		"Nothing was recorded. Most likely %s%s has no tracepoints built with furrow, or "
		"reached none.",
		call->values[EVENTS] ? "no event matches --event, or " : "", call->rest[0]);
}

const struct command record_command = {
	.name = "record",
	.summary = "Run a command and record it and its children",
	.example = "record --output=trace --event='server:*' -- ./server --port=8080",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
