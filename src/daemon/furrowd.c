/* furrowd: the daemon under its own name. */
#include <stdio.h>
#include <string.h>

#include "config.h"
#include "daemon/main.h"
#include "daemon/options.h"

enum {
	EXIT_USAGE = 2,
	EXIT_ALREADY_RUNNING = 3,
};

int main(int argc, char **argv)
{
	static const struct daemon_hooks no_hooks;
	const struct option_row *const tables[] = { daemon_option_rows, NULL };
	struct error error;

	if (!options_parse(tables, argc, argv, &error)) {
		daemon_log("%s", error.message);
		return EXIT_USAGE;
	}
	if (daemon_options.help) {
		options_print_help(tables);
	} else if (daemon_options.version) {
		puts(FURROW_VERSION);
	} else if (!daemon_main(&no_hooks, &error)) {
		daemon_log("%s", error.message);
		return strcmp(error.code, "running") ? 1 : EXIT_ALREADY_RUNNING;
	}
	return 0;
}
