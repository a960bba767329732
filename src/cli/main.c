#include <fcntl.h>
#include <string.h>

#include "cli/call.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "cli/usage.h"

enum {
	STATUS_FAILED = 1,
	STATUS_SYNTAX = 2
};

enum {
	NO_SESSIOND,
	QUIET,
	VERSION,
	COMMAND
};

static const struct parameter parameters[] = {
	[NO_SESSIOND] = { "no-sessiond", 'n',
			  .help = "Never start a daemon, and fail without one" },
	[QUIET] = { "quiet", 'q', .help = "Print only errors" },
	[VERSION] = { "version", 'V', .help = "Show the version" },
	[COMMAND] = { .kind = KIND_REST, .placeholder = "COMMAND" },
	UNBUILT("group", 'g'),
	UNBUILT("list-commands", 0),
	UNBUILT("mi", 'm'),
	UNBUILT("relayd-path", 0),
	UNBUILT("sessiond-path", 0),
	UNBUILT("verbose", 'v'),
};

const struct command program = {
	.summary = "Record the events of programs",
	.example = "record -- ./server --port=8080",
	PARAMETERS(parameters),
};

/* A socket must not become standard output. A command that is run finds them closed again. */
static bool occupy_standard_descriptors(struct error *error)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			return fail_errno(error, "cannot open /dev/null");
	return true;
}

static bool run(struct call *global, struct call *call, char **words, struct error *error)
{
	if (!occupy_standard_descriptors(error) || !options_parse(global, words, error))
		return false;
	if (global->wants_help)
		return usage_show(&program, error);
	if (global->values[VERSION]) {
		call->command = &version_command;
		return call->command->run(call, error);
	}
	if (!global->rest)
		return usage_show(&program, error) && fail(error, "usage", "COMMAND is missing");

	call->command = command_find(global->rest[0], error);
	call->no_sessiond = global->values[NO_SESSIOND];
	if (!call->command || !options_parse(call, global->rest, error))
		return false;
	if (call->wants_help)
		return usage_show(call->command, error);
	if (global->values[QUIET])
		terminal_be_quiet();
	return call->command->run(call, error);
}

int main(int count, char **words)
{
	struct call global = { .command = &program, .control = CONTROL_INIT };
	struct call call = { .control = CONTROL_INIT };
	struct error error;

	if (count < 1)
		return STATUS_SYNTAX;
	if (!run(&global, &call, words, &error) || !terminal_flush(&error)) {
		call_report(&call, &error);
		if (!call.status)
			call.status =
				strcmp(error.code, ERROR_SYNTAX) ? STATUS_FAILED : STATUS_SYNTAX;
	}
	call_end(&call);
	call_end(&global);
	return call.status;
}
