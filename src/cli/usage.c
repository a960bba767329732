#include "cli/usage.h"

#include <stdio.h>

#include "base/buffer.h"
#include "cli/terminal.h"

enum {
	HELP_COLUMN = 28
};

static bool show_synopsis(const struct command *command, struct error *error)
{
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_printf(&line, "Usage: %s", program_name());
	if (command->name)
		buffer_printf(&line, " %s", command->name);
	buffer_printf(&line, " [OPTIONS]");
	for (size_t i = 0; i < command->parameter_count; i++) {
		const struct parameter *row = &command->parameters[i];
		const bool needed = row->required && !row->choice;

		if (row->name && needed)
			buffer_printf(&line, " --%s", row->name);
	}
	for (size_t i = 0; i < command->parameter_count; i++) {
		const struct parameter *row = &command->parameters[i];
		const bool needed = row->required && !row->choice;

		if (!row->name)
			buffer_printf(&line, " %s%s%s%s%s", needed ? "" : "[", row->placeholder,
				      row->kind == KIND_LIST ? "[,...]" : "",
				      row->kind == KIND_REST ? " [ARGUMENT]..." : "",
				      needed ? "" : "]");
	}
	if (line.failed)
		return fail_memory(error);
	say("%s", line.data);
	return true;
}

static void show_parameter(const struct parameter *row)
{
	const char letter[] = { '-', row->letter, ',', '\0' };
	char form[64];

	if (row->kind == KIND_UNBUILT || !row->help)
		return;
	if (row->name)
		snprintf(form, sizeof(form), "%3s --%s%s%s", row->letter ? letter : "", row->name,
			 row->placeholder ? "=" : "", row->placeholder ? row->placeholder : "");
	else
		snprintf(form, sizeof(form), "%s", row->placeholder);
	say("  %-*s %s", HELP_COLUMN, form, row->help);
}

bool usage_show(const struct command *command, struct error *error)
{
	if (!show_synopsis(command, error))
		return false;
	say_blank_line();
	say("%s.", command->summary);
	say_blank_line();
	if (command == &program) {
		say("Commands:");
		for (const struct command *const *each = commands; *each; each++)
			if ((*each)->run)
				say("  %-*s %s", HELP_COLUMN, (*each)->name, (*each)->summary);
		say_blank_line();
		say("Options:");
	}
	for (size_t i = 0; i < command->parameter_count; i++)
		show_parameter(&command->parameters[i]);
	show_parameter(&(struct parameter){ "help", 'h', .help = "Show this help" });
	say_blank_line();
	say("Example:");
	say("  %s %s", program_name(), command->example);
	return true;
}
