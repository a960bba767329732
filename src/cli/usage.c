#include "cli/usage.h"

#include <stdio.h>

#include "base/buffer.h"
#include "cli/document.h"
#include "cli/domain.h"
#include "cli/face.h"
#include "cli/terminal.h"

enum {
	HELP_COLUMN = 30
};

static const struct parameter common[] = {
	{ "json", .help = "Print the outcome as JSON" },
	{ .name = "list-options" },
	{ "help", 'h', .help = "Show this help" },
};

/* A command's own rows, then those that all have, then null. --json is the first of those. */
static const struct parameter *row_at(const struct command *command, size_t index)
{
	if (index < command->parameter_count)
		return &command->parameters[index];
	index = index - command->parameter_count + face.lacks_json;
	return index < COUNT_OF(common) ? &common[index] : NULL;
}

static bool is_option(const struct parameter *row)
{
	return row->name && row->kind != KIND_REFUSED;
}

static bool describe(const struct command *command, struct error *error)
{
	AUTO_JSON json_t *result =
		json_pack("{ss? ss ss s[] s[]}", "name", command->name, "summary", command->summary,
			  "example", command->example, "options", "commands");
	const struct parameter *row;
	bool failed = !result;

	for (size_t i = 0; (row = row_at(command, i)); i++)
		if (is_option(row))
			failed |= json_array_append_new(json_object_get(result, "options"),
							json_pack("{ss ss? ss?}", "name", row->name,
								  "value", row->placeholder, "help",
								  row->help)) != 0;
	for (const struct command *const *each = commands; command == &program && *each; each++)
		if (command_is_offered(*each))
			failed |= json_array_append_new(json_object_get(result, "commands"),
							json_string((*each)->name)) != 0;
	if (failed)
		return fail_memory(error);
	document_add_result(result);
	return true;
}

static bool show_synopsis(const struct command *command, struct error *error)
{
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_printf(&line, "Usage: %s", program_name());
	if (command->name)
		buffer_printf(&line, " %s", command->name);
	buffer_printf(&line, " [OPTIONS]");
	for (size_t i = 0; i < command->parameter_count; i++) {
		const struct parameter *row = &command->parameters[i];
		const bool needed = row->required && (!row->choice || row->choice == DOMAIN_CHOICE);

		if (row->name && needed)
			buffer_printf(&line, " --%s", row->name);
	}
	for (size_t i = 0; i < command->parameter_count; i++) {
		const struct parameter *row = &command->parameters[i];
		const bool needed = row->required && !row->choice;

		if (!row->name)
			buffer_printf(&line, " %s%s%s%s%s", needed ? "" : "[", row->placeholder,
				      row->kind == KIND_LIST ? "[,...]" : "",
				      row->kind == KIND_REST ? " [ARGUMENT]..."
				      : row->repeats	     ? "..."
							     : "",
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

	if (row->kind == KIND_REFUSED || !row->help)
		return;
	if (row->name)
		snprintf(form, sizeof(form), "%3s --%s%s%s%s%s", row->letter ? letter : "",
			 row->name, row->optional ? "[" : "", row->placeholder ? "=" : "",
			 row->placeholder ? row->placeholder : "",
			 !row->optional		  ? ""
			 : row->kind == KIND_LIST ? ",...]"
						  : "]");
	else
		snprintf(form, sizeof(form), "%s", row->placeholder);
	say("  %-*s %s", HELP_COLUMN, form, row->help);
}

bool usage_show(const struct command *command, struct error *error)
{
	if (document_is_open())
		return describe(command, error);
	if (!show_synopsis(command, error))
		return false;
	say_blank_line();
	say("%s.", command->summary);
	say_blank_line();
	if (command == &program) {
		say("Commands:");
		for (const struct command *const *each = commands; *each; each++)
			if (command_is_offered(*each))
				say("  %-*s %s", HELP_COLUMN, (*each)->name, (*each)->summary);
		say_blank_line();
		say("Options:");
	}
	for (size_t i = 0; row_at(command, i); i++)
		show_parameter(row_at(command, i));
	say_blank_line();
	say("Example:");
	say("  %s %s", program_name(), command->example);
	return true;
}

void usage_list_options(const struct command *command)
{
	const struct parameter *row;

	for (size_t i = 0; (row = row_at(command, i)); i++) {
		if (is_option(row))
			say("--%s", row->name);
		if (is_option(row) && row->letter)
			say("-%c", row->letter);
	}
}

void usage_list_commands(void)
{
	for (const struct command *const *each = commands; *each; each++)
		if (command_is_offered(*each))
			say("%s", (*each)->name);
}
