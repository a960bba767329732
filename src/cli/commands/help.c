#include "cli/options.h"
#include "cli/usage.h"

enum {
	COMMAND
};

static const struct parameter parameters[] = {
	[COMMAND] = { .kind = KIND_TEXT,
		      .placeholder = "COMMAND",
		      .help = "The command to explain" },
};

static bool run(struct call *call, struct error *error)
{
	const char *name = option_text(call, COMMAND);
	const struct command *command = name ? command_find(name, error) : &program;

	return command && usage_show(command, error);
}

const struct command help_command = {
	.name = "help",
	.summary = "Explain a command",
	.example = "help enable-event",
	PARAMETERS(parameters),
	.run = run,
};
