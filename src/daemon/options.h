/* The daemon's command line, to which a program may add options. The main thread only. */
#pragma once

#include "base/error.h"

struct options {
	bool daemonize;
	bool background; /* The same, but with the standard streams left open. */
	bool transient;
	bool no_kernel;
	bool help;
	bool version;
	const char *group;    /* Null for the default. */
	const char *ready_fd; /* Null if there is none. */
};

/* Tables end with a row that has no name. */
struct option_row {
	const char *name;
	char letter;
	/* At most one of the two. With neither, the option changes nothing. */
	bool *flag;
	const char **text;
	const char *placeholder; /* Null if it takes no value. */
	const char *help;	 /* Null leaves it out of the help. */
	const char *refusal;	 /* Why it cannot be used. */
};

extern struct options daemon_options;

/* `more` is the program's own table, or null. An option that is not given keeps its value. */
bool options_parse(const struct option_row *more, int argc, char **argv, struct error *error);

const struct option_row *options_find(const struct option_row *more, const char *name);

/* `value` must last. For a flag, it is null to turn it off. */
bool options_set(const struct option_row *row, const char *value, struct error *error);

/* The descriptor of --ready-fd, which options_parse() has checked; negative if there is none. */
int options_ready_fd(void);

void options_print_help(const struct option_row *more);
void options_print_names(const struct option_row *more);
