/* furrow's session commands under LTTng's name, with its words, statuses and machine interface. */
#include <stdio.h>
#include <string.h>

#include "cli/call.h"
#include "cli/face.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/terminal.h"
#include "cli/usage.h"
#include "config.h"
#include "lttng/commands/lines.h"
#include "lttng/commands/mi.h"
#include "lttng/commands/outcome.h"
#include "lttng/commands/refusal.h"

enum {
	MI,
	NO_SESSIOND,
	SESSIOND_PATH,
	QUIET,
	VERBOSE,
	VERSION,
	LIST_COMMANDS,
	RELAYD_PATH,
	COMMAND
};

static const struct parameter parameters[] = {
	[MI] = { "mi", 'm', KIND_TEXT, "TYPE", .help = "Print the outcome for a program: xml" },
	[NO_SESSIOND] = { "no-sessiond", 'n', .help = "Never start a daemon" },
	[SESSIOND_PATH] = { "sessiond-path", 0, KIND_PATH, "PATH",
			    .help = "The daemon to start if none runs" },
	[QUIET] = { "quiet", 'q', .help = "Print no messages, not even errors" },
	[VERBOSE] = { "verbose", 'v', .help = "Also print the daemon's replies" },
	[VERSION] = { "version", 'V', .help = "Show the version" },
	[LIST_COMMANDS] = { "list-commands", .help = "Print the name of each command" },
	[RELAYD_PATH] = { "relayd-path", 0, KIND_PATH, "PATH",
			  .help = "The relay to start for 'create --live' without a URL" },
	[COMMAND] = { .kind = KIND_REST, .placeholder = "COMMAND" },
	{ "group", 'g', KIND_TEXT, "GROUP",
	  .help = "Has no effect: the daemon chooses the tracing group" },
};

const struct command program = {
	.summary = "Control furrow with LTTng's commands",
	.example = "create demo",
	PARAMETERS(parameters),
};

static struct call global;

static bool offers(const struct command *command)
{
	return mi_applies(command) || command == &view_command || command == &help_command;
}

static void trace(const char *text)
{
	AUTO_BUFFER struct buffer line = { 0 };

	if (!global.values[VERBOSE] || global.values[QUIET])
		return;
	terminal_escape(&line, text ? text : "");
	fprintf(stderr, "DEBUG1 - %s\n", line.data ? line.data : "");
}

static void present(struct call *call, const json_t *result)
{
	AUTO_FREE char *text = global.values[VERBOSE] ? json_dumps(result, 0) : NULL;

	trace(text);
	outcome_add(result, false);
	lines_show(call, result);
}

static void refused(struct call *call, const json_t *request, struct error *error)
{
	trace(error->message);
	refusal_note(call, request, error);
}

static bool mentions(char **words, const char *option)
{
	while (*words && strcmp(*words, option) != 0)
		words++;
	return *words;
}

/* Answers the options that only LTTng's commands have. */
static bool answer_at_once(struct call *call)
{
	if (call->command == &create_command && mentions(call->words, "--no-consumer")) {
		say("The option --no-consumer is obsolete. Use --no-output now.");
		call->status = STATUS_WARNING;
	} else if (call->command == &metadata_command && mentions(call->words, "--list-commands")) {
		say("regenerate");
	} else if (call->command == &regenerate_command &&
		   mentions(call->words, "--list-commands")) {
		say("metadata");
		say("statedump");
	} else {
		return false;
	}
	return true;
}

/* Scripts learn from `list` whether a daemon runs. */
static bool check_daemon(const struct call *call, struct error *error)
{
	if (call->command != &list_command && call->command != &create_command)
		return true;

	AUTO_JSON json_t *reply = outcome_ask("version", NULL, error);
	if (reply || call->command == &list_command || strcmp(error->code, CONTROL_NO_DAEMON) != 0)
		return reply;
	if (!call->no_sessiond)
		say("Spawning a session daemon");
	return true;
}

/* Scripts go on to start the session that they load by name, without naming it again. */
static bool follow_load(const struct call *call, struct error *error)
{
	if (call->command != &load_command || !outcome_operand())
		return true;

	AUTO_JSON json_t *reply = outcome_ask(
		"set-session", outcome_session(json_array_get(outcome.steps, 0)), error);
	return reply;
}

static bool perform(struct call *call, struct error *error)
{
	const bool mi = global.values[MI] && mi_applies(call->command);

	if (global.values[MI] && !mi)
		say_warning("mi does not apply to %s command", call->command->name);
	if (mi)
		terminal_reserve_output();
	if (!outcome_begin(call, error))
		return false;
	if (check_daemon(call, error) && call->command->run(call, error) &&
	    follow_load(call, error))
		lines_conclude(call);
	else
		call_report(call, error);
	return (!mi || mi_write(!call->status, error)) &&
	       (!outcome.incomplete || fail_memory(error));
}

static bool run_command(struct call *call, struct error *error)
{
	call->command = command_find(global.rest[0], error);
	call->words = global.rest;
	call->no_sessiond = global.values[NO_SESSIOND];
	if (!call->command) {
		say("lttng: %s is not an lttng command. See 'lttng --help'.", global.rest[0]);
		call->status = STATUS_UNDEFINED;
		return true;
	}
	if (answer_at_once(call))
		return true;
	if (!options_parse(call, global.rest, error))
		return false;
	if (call->wants_options)
		usage_list_options(call->command);
	else
		return call->wants_help ? usage_show(call->command, error) : perform(call, error);
	return true;
}

static bool run(struct call *call, char **words, struct error *error)
{
	const char *daemon = getenv("LTTNG_SESSIOND_PATH");

	if (!process_occupy_standard_descriptors(error))
		return false;
	if (!options_parse(&global, words, error)) {
		call->status = STATUS_ERROR;
		return false;
	}
	if (global.values[QUIET]) {
		terminal_be_quiet();
		refusal_be_quiet();
	}
	if (global.values[RELAYD_PATH])
		face.relay = option_text(&global, RELAYD_PATH);
	if (global.values[SESSIOND_PATH])
		face.daemon = option_text(&global, SESSIOND_PATH);
	else if (daemon && *daemon)
		face.daemon = daemon;
	if (global.values[MI] && strcasecmp(option_text(&global, MI), "xml") != 0) {
		call->status = STATUS_UNKNOWN_MI;
		return fail(error, "unsupported", "MI output format not supported");
	}
	if (global.values[VERSION]) {
		say("%s (LTTng Trace Control) " LTTNG_VERSION " - furrow " FURROW_VERSION,
		    words[0]);
	} else if (global.wants_options) {
		usage_list_options(&program);
	} else if (global.values[LIST_COMMANDS]) {
		usage_list_commands();
	} else if (global.wants_help || !global.rest) {
		call->status = global.wants_help ? 0 : STATUS_ERROR;
		return usage_show(&program, error);
	} else {
		return run_command(call, error);
	}
	return true;
}

int main(int count, char **words)
{
	struct call call = { .control = CONTROL_INIT };
	struct error error;

	if (count < 1)
		return STATUS_UNDEFINED;
	global = (struct call){ .command = &program, .control = CONTROL_INIT };
	face = (struct face){ .daemon = "lttng-sessiond",
			      .relay = "lttng-relayd",
			      .lacks_json = true,
			      .offers = offers,
			      .present = present,
			      .refused = refused,
			      .report = refusal_report };
	if (!run(&call, words, &error) || !terminal_flush(&error))
		call_report(&call, &error);
	outcome_end();
	call_end(&call);
	call_end(&global);
	return call.status;
}
