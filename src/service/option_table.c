#include "service/option_table.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MAX_OPTIONS = 64,
	FIRST_LONG_KEY = 256,
};

/* Counts through the tables in turn. Null past the end. */
static const struct option_row *row_at(const struct option_row *const *tables, int index)
{
	for (; *tables; tables++)
		for (const struct option_row *row = *tables; row->name; row++)
			if (!index--)
				return row;
	return NULL;
}

void option_tables_print_help(const struct option_row *const *tables, int width)
{
	const struct option_row *row;
	char form[64];

	for (int i = 0; (row = row_at(tables, i)); i++) {
		if (!row->help)
			continue;
		snprintf(form, sizeof(form), "--%s%s%s", row->name, row->placeholder ? "=" : "",
			 row->placeholder ?: "");
		if (row->letter)
			printf("  -%c, %-*s %s\n", row->letter, width, form, row->help);
		else
			printf("      %-*s %s\n", width, form, row->help);
	}
}

void option_tables_print_names(const struct option_row *const *tables)
{
	const struct option_row *row;

	for (int i = 0; (row = row_at(tables, i)); i++) {
		printf("--%s\n", row->name);
		if (row->letter)
			printf("-%c\n", row->letter);
	}
}

const struct option_row *option_tables_find(const struct option_row *const *tables,
					    const char *name)
{
	const struct option_row *row;

	for (int i = 0; (row = row_at(tables, i)); i++)
		if (!strcasecmp(row->name, name))
			break;
	return row;
}

static bool takes_path(const struct option_row *row)
{
	const char *kind = row->placeholder ?: "";

	return !strcmp(kind, "FILE") || !strcmp(kind, "DIR") || !strcmp(kind, "PATH");
}

static bool set_text(const struct option_row *row, const char *text, struct error *error)
{
	/* Options point into these for as long as the process lives. */
	static struct value {
		struct value *next;
		char text[];
	} * values;
	/* No shell expands the ~ of --output=~/traces, or one in a file. */
	const bool at_home = takes_path(row) && *text == '~' && (!text[1] || text[1] == '/');
	const char *home = at_home ? getenv("HOME") ?: "" : "";
	struct value *value = malloc(sizeof(*value) + strlen(home) + strlen(text) + 1);

	if (!value)
		return fail_memory(error);
	stpcpy(stpcpy(value->text, home), text + (*home != '\0'));
	value->next = values;
	values = value;
	*row->text = value->text;
	return true;
}

bool option_set(const struct option_row *row, const char *value, struct error *error)
{
	if (row->refusal)
		return fail(error, "usage", "the option '--%s' is not supported: %s", row->name,
			    row->refusal);
	if (row->text && !*value)
		return fail(error, "usage", "the option '--%s' needs a value", row->name);
	if (row->flag)
		*row->flag = (value != NULL) != row->negates;
	return !row->text || set_text(row, value, error);
}

bool option_tables_parse(const struct option_row *const *tables, int argc, char **argv,
			 struct error *error)
{
	struct option table[MAX_OPTIONS + 1] = { 0 };
	char letters[2 * MAX_OPTIONS + 3] = "+:", *end = letters + 2;
	const struct option_row *row;

	for (int i = 0; i < MAX_OPTIONS && (row = row_at(tables, i)); i++) {
		table[i] = (struct option){ row->name,
					    row->placeholder ? required_argument : no_argument,
					    NULL, row->letter ?: FIRST_LONG_KEY + i };
		if (row->letter)
			*end++ = row->letter;
		if (row->letter && row->placeholder)
			*end++ = ':';
	}
	opterr = optind = 0;
	for (int key, at = 1; (key = getopt_long(argc, argv, letters, table, NULL)) != -1;
	     at = optind) {
		int index = 0;

		if (key == ':')
			return fail(error, "usage", "the option '%s' needs a value", argv[at]);
		if (key == '?')
			return fail(error, "usage", "the option '%s' is not supported; see --help",
				    argv[at]);
		while (table[index].val != key)
			index++;
		if (!option_set(row_at(tables, index), optarg ?: "", error))
			return false;
	}
	if (optind < argc)
		return fail(error, "usage", "unexpected argument '%s'", argv[optind]);
	return true;
}
