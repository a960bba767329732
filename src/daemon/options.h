/* furrowd's command line. */
#pragma once

#include "base/error.h"

struct options {
	bool daemonize;
	bool transient;
	bool help;
	bool version;
	const char *group; /* Null for the default. */
	int ready_fd;	   /* Negative if there is none. */
};

bool options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_print_help(void);
