#include <string.h>

#include "cli/call.h"
#include "cli/document.h"
#include "cli/face.h"
#include "cli/options.h"
#include "cli/process.h"
#include "cli/terminal.h"
#include "cli/usage.h"

#define LTTNG_COMMAND "the lttng command that 'furrow lttng-env' provides"

enum {
	STATUS_FAILED = 1,
	STATUS_SYNTAX = 2
};

enum {
	NO_SESSIOND,
	QUIET,
	VERSION,
	LIST_COMMANDS,
	RELAYD_PATH,
	COMMAND
};

static const struct parameter parameters[] = {
	[NO_SESSIOND] = { "no-sessiond", 'n',
			  .help = "Never start a daemon, and fail without one" },
	[QUIET] = { "quiet", 'q', .help = "Print only errors" },
	[VERSION] = { "version", 'V', .help = "Show the version" },
	[LIST_COMMANDS] = { "list-commands", .help = "Print the name of each command" },
	[RELAYD_PATH] = { "relayd-path", 0, KIND_PATH, "PATH",
			  .help = "The relay to start for 'create --live' without a URL" },
	[COMMAND] = { .kind = KIND_REST, .placeholder = "COMMAND" },
	{ "group", 'g', KIND_TEXT, "GROUP",
	  .help = "Has no effect: the daemon chooses the tracing group" },
	REFUSED("mi", 'm', "use --json or, for LTTng's XML, " LTTNG_COMMAND),
	REFUSED("sessiond-path", 0, "start that daemon yourself first, or use " LTTNG_COMMAND),
	REFUSED("verbose", 'v',
		"--json shows the daemon's replies, and 'furrow doctor' checks the set-up"),
};

const struct command program = {
	.summary = "Record the events of programs",
	.example = "record -- ./server --port=8080",
	PARAMETERS(parameters),
};

static bool wants_explanation(const struct call *call)
{
	return call->wants_help || call->wants_options;
}

static bool parse(struct call *global, struct call *call, char **words, struct error *error)
{
	if (!options_parse(global, words, error))
		return false;
	if (wants_explanation(global) || global->values[LIST_COMMANDS])
		return true;
	if (global->values[VERSION]) {
		call->command = &version_command;
		return true;
	}
	if (!global->rest)
		return true;
	call->command = command_find(global->rest[0], error);
	face.relay = option_text(global, RELAYD_PATH);
	call->words = global->rest;
	call->no_sessiond = global->values[NO_SESSIOND];
	return call->command && options_parse(call, global->rest, error);
}

/* For a command line that was not read to its end. */
static bool mentions_json(char **words)
{
	for (; *words && strcmp(*words, "--") != 0; words++)
		if (!strcmp(*words, "--json"))
			return true;
	return false;
}

static bool explain(const struct call *call, struct error *error)
{
	if (call->wants_help || document_is_open())
		return usage_show(call->command, error);
	if (call->wants_options)
		usage_list_options(call->command);
	else
		usage_list_commands();
	return true;
}

static bool run(struct call *global, struct call *call, char **words, struct error *error)
{
	if (!process_occupy_standard_descriptors(error))
		return false;

	const bool parsed = parse(global, call, words, error);
	const bool explains = parsed && (wants_explanation(global) || wants_explanation(call) ||
					 global->values[LIST_COMMANDS]);
	const bool json = global->wants_json || call->wants_json ||
			  ((!parsed || explains) && mentions_json(words));

	if ((json && !document_open(explains ? &help_command : call->command, error)) || !parsed)
		return false;
	if (explains)
		return explain(call->command ? call : global, error);
	if (!call->command)
		return (json || usage_show(&program, error)) &&
		       fail(error, "usage", "COMMAND is missing");
	if (global->values[QUIET])
		terminal_be_quiet();
	return call->command->run(call, error);
}

/* Every failure ends here, and gets its exit status here. */
static void report_failure(struct call *call, const struct error *error)
{
	call_report(call, error);
	if (!call->status)
		call->status = strcmp(error->code, ERROR_SYNTAX) ? STATUS_FAILED : STATUS_SYNTAX;
}

int main(int count, char **words)
{
	struct call global = { .command = &program, .control = CONTROL_INIT };
	struct call call = { .control = CONTROL_INIT };
	struct error error;

	if (count < 1)
		return STATUS_SYNTAX;
	if (!run(&global, &call, words, &error) || !terminal_flush(&error))
		report_failure(&call, &error);
	call_end(&call);
	call_end(&global);
	if (document_is_open() && !document_close(call.status, &error))
		report_failure(&call, &error);
	return call.status;
}
