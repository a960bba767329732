/* The daemon's command line, to which a program may add options. The main thread only. */
#pragma once

#include "service/option_table.h"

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

extern struct options daemon_options;

/* The options that every program which is the daemon has. */
extern const struct option_row daemon_option_rows[];

/* An option that is not given keeps its value. */
bool options_parse(const struct option_row *const *tables, int argc, char **argv,
		   struct error *error);

/* The descriptor of --ready-fd, which options_parse() has checked; negative if there is none. */
int options_ready_fd(void);

void options_print_help(const struct option_row *const *tables);
