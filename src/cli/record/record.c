#include <inttypes.h>
#include <string.h>

#include "base/platform.h"
#include "cli/call.h"
#include "cli/options.h"
#include "cli/record/executable.h"
#include "cli/record/folder.h"
#include "cli/record/helpers.h"
#include "cli/record/private_daemon.h"
#include "cli/record/session.h"
#include "cli/record/supervise.h"
#include "cli/summary.h"
#include "cli/terminal.h"

/* As with env and timeout, below the 126 and 127 of a command that cannot be run. */
enum {
	STATUS_CANNOT_RECORD = 125
};

enum {
	OUTPUT,
	EVENTS,
	FILTER,
	KERNEL,
	SYSTEM_WIDE,
	FUNCTIONS,
	MALLOC,
	LOCKS,
	NO_CRASH_HANDLER,
	CRASH_DIR,
	SUBBUF_SIZE,
	NUM_SUBBUF,
	COMMAND
};

static const struct parameter parameters[] = {
	[OUTPUT] = { "output", 'o', KIND_PATH, "DIR",
		     .help = "Where to write (default: ~/lttng-traces/COMMAND-DATE-TIME)" },
	[EVENTS] = { "event", 'e', KIND_LIST, "PATTERN",
		     .help = "The events to record; may be repeated (default: all)" },
	[FILTER] = { "filter", 'f', KIND_TEXT, "EXPRESSION",
		     .help = "Record only the events for which this is true" },
	[KERNEL] = { "kernel", 'k', .help = "Record its scheduling and system calls too" },
	[SYSTEM_WIDE] = { "system-wide", .help = "With --kernel, record those of every process" },
	[FUNCTIONS] = { "functions",
			.help = "Record the calls of code built with -finstrument-functions" },
	[MALLOC] = { "malloc", .help = "Record allocations and frees" },
	[LOCKS] = { "locks", .help = "Record the locking of pthread mutexes" },
	[NO_CRASH_HANDLER] = { "no-crash-handler",
			       .help = "Do not report where a program crashes" },
	[CRASH_DIR] = { "crash-dir", 0, KIND_PATH, "DIR",
			.help = "Write crash reports there too, as JSON (default: "
				"$FURROW_CRASH_DIR)" },
	[SUBBUF_SIZE] = { "subbuf-size", 0, KIND_SIZE, "SIZE",
			  .help = "The size of a sub-buffer (default: 4M)" },
	[NUM_SUBBUF] = { "num-subbuf", 0, KIND_COUNT, "COUNT",
			 .help = "Sub-buffers in each CPU's ring (default: 16)" },
	[COMMAND] = { .kind = KIND_REST,
		      .placeholder = "COMMAND",
		      .help = "What to run and record",
		      .required = true },
};

static unsigned chosen_helpers(const struct call *call)
{
	return (call->values[FUNCTIONS] ? HELPER_BIT(HELPER_FUNCTIONS) : 0) |
	       (call->values[MALLOC] ? HELPER_BIT(HELPER_MALLOC) : 0) |
	       (call->values[LOCKS] ? HELPER_BIT(HELPER_LOCKS) : 0);
}

static struct session_plan plan_session(const struct call *call, const char *output)
{
	return (struct session_plan){
		.output = output,
		.patterns = call->values[EVENTS],
		.filter = call->values[FILTER],
		.subbuf_size = call->values[SUBBUF_SIZE],
		.num_subbuf = call->values[NUM_SUBBUF],
		.helpers = chosen_helpers(call),
		.kernel = call->values[KERNEL],
		.system_wide = call->values[SYSTEM_WIDE],
	};
}

struct start {
	struct call *call;
	struct session_plan plan;
};

static bool start_session(void *context, pid_t command, struct error *error)
{
	const struct start *start = context;

	if (!session_start(start->call, &start->plan, command, error))
		return false;
	call_warn(start->call);
	control_disconnect(&start->call->control);
	return true;
}

static bool add_ending(json_t *result, int status, int signal_number, struct error *error)
{
	const char *name = sigabbrev_np(signal_number);
	json_t *signal = !signal_number ? json_null()
			 : name		? json_sprintf("SIG%s", name)
					: json_sprintf("signal %d", signal_number);

	return !json_object_update_new(result,
				       json_pack("{si so}", "status", status, "signal", signal)) ||
	       fail_memory(error);
}

static bool prepare_libraries(const struct call *call, struct error *error)
{
	struct error cause;

	/* It would not start with a library that needs glibc. */
	if (executable_inspect(call->rest[0]).uses_musl) {
		if (call->values[CRASH_DIR])
			say_warning("%s uses musl, so its crashes will not be reported in %s.",
				    call->rest[0], option_text(call, CRASH_DIR));
		return true;
	}
	if (call->values[CRASH_DIR] && !folder_try(option_text(call, CRASH_DIR), &cause))
		say_warning("--crash-dir will get no reports: %s.", cause.message);
	return helpers_replace_lttng(call->rest, error) &&
	       helpers_preload(chosen_helpers(call), error) &&
	       (call->values[NO_CRASH_HANDLER] ||
		helpers_catch_crashes(option_text(call, CRASH_DIR), error));
}

/* Returns the daemon's last word on the session. Sets `ran` once the command has been run. */
static json_t *record(struct call *call, struct private_daemon *daemon, const char *output,
		      bool *ran, struct error *error)
{
	struct start start = { call, plan_session(call, output) };
	const struct supervise_gate gate = { start_session, &start };
	int signal_number = 0;

	if (!private_daemon_start(daemon, &call->control, error) ||
	    !session_create(call, &start.plan, error) || !prepare_libraries(call, error))
		return NULL;

	*ran = supervise_run(call->rest, daemon->rundir, &gate, &call->status, &signal_number,
			     error);
	if (!*ran || !private_daemon_reconnect(daemon, &call->control, error))
		return NULL;

	AUTO_JSON json_t *result = session_destroy(call, &start.plan, error);
	return result && add_ending(result, call->status, signal_number, error) ? TAKE(result, NULL)
										: NULL;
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
	if (call->values[SYSTEM_WIDE] && !call->values[KERNEL])
		return fail(error, "usage", "--system-wide widens kernel tracing; add --kernel");
	if (call->values[CRASH_DIR] && call->values[NO_CRASH_HANDLER])
		return fail(error, "usage",
			    "--crash-dir needs the crash handler; leave out --no-crash-handler");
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
	const char *signal = member_text(result, "signal");
	const uint64_t crashes = (uint64_t)member_number(summary, "crashes");

	if (*signal)
		say_aside("%s: %s was killed by %s", program_name(), call->rest[0], signal);
	if (crashes)
		say_aside("%s: %" PRIu64 " %s crashed; see the event furrow:crash", program_name(),
			  crashes, crashes == 1 ? "process" : "processes");
	say_aside("%s: %s; the trace is in %s", program_name(), summary_counts(summary).text,
		  member_text(summary, "output"));
	if (chosen_helpers(call))
		helpers_explain(chosen_helpers(call), call->rest[0], session_is_empty(summary));
}

const struct command record_command = {
	.name = "record",
	.summary = "Run a command and record it and its children",
	.example = "record --output=trace --event='server:*' -- ./server --port=8080",
	PARAMETERS(parameters),
	.run = run,
	.show = show,
};
