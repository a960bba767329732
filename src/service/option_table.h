/* A long-running program's options, as tables. The main thread only. */
#pragma once

#include "base/error.h"

/* A table ends with a row that has no name, and a list of tables with a null. */
struct option_row {
	const char *name;
	char letter;
	/* At most one of the two. With neither, the option changes nothing. */
	bool *flag;
	const char **text;
	const char
		*placeholder; /* Null if it takes no value. FILE, DIR and PATH may start with ~/. */
	const char *help;     /* Null leaves it out of the help. */
	const char *refusal;  /* Why it cannot be used. */
	bool negates;	      /* It turns its flag off. */
};

/* An option that is not given keeps its value. */
bool option_tables_parse(const struct option_row *const *tables, int argc, char **argv,
			 struct error *error);

const struct option_row *option_tables_find(const struct option_row *const *tables,
					    const char *name);

/* Copies `value`. For a flag, it is null to turn it off. */
bool option_set(const struct option_row *row, const char *value, struct error *error);

/* `width` is that of the column of options. */
void option_tables_print_help(const struct option_row *const *tables, int width);
void option_tables_print_names(const struct option_row *const *tables);
