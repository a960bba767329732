#include "daemon/options.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/units.h"
#include "base/util.h"

struct options daemon_options;
static int ready_fd = -1;

const struct option_row daemon_option_rows[] = {
	{ "daemonize", 'd', &daemon_options.daemonize, .help = "go to the background once ready" },
	{ "group", 'g', .text = &daemon_options.group, "GROUP",
	  "who may control root's daemon (default: tracing)" },
	{ "no-kernel", 0, &daemon_options.no_kernel, .help = "do not trace the kernel" },
	{ "ready-fd", 0, .text = &daemon_options.ready_fd, "FD",
	  "write a byte to this descriptor once ready" },
	{ "transient", 0, &daemon_options.transient,
	  .help = "end with the parent, and remove the run directory" },
	{ "help", 'h', &daemon_options.help, .help = "show this text" },
	{ "version", 'V', &daemon_options.version, .help = "show the version" },
	{ 0 },
};

void options_print_help(const struct option_row *const *tables)
{
	printf("Usage: %s [OPTION]...\n\n"
	       "Records this user's programs. `furrow create` starts a daemon when it is needed.\n"
	       "On SIGTERM it writes out what its buffers hold, and ends.\n\n",
	       program_invocation_short_name);
	option_tables_print_help(tables, 15);
}

int options_ready_fd(void)
{
	return ready_fd;
}

static bool check_options(const struct options *options, struct error *error)
{
	uint64_t number;

	if ((options->daemonize || options->background) &&
	    (options->transient || options->ready_fd))
		return fail(error, "usage", "--%s goes with neither --transient nor --ready-fd",
			    options->daemonize ? "daemonize" : "background");
	if (!options->ready_fd)
		return true;
	if (!parse_count(options->ready_fd, &number, error))
		return false;
	ready_fd = (int)SMALLER(number, INT_MAX);
	return fcntl(ready_fd, F_GETFD) >= 0 ||
	       fail_errno(error, "--ready-fd=%s", options->ready_fd);
}

bool options_parse(const struct option_row *const *tables, int argc, char **argv,
		   struct error *error)
{
	return option_tables_parse(tables, argc, argv, error) &&
	       check_options(&daemon_options, error);
}
