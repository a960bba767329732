#include "daemon/options.h"

#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

#include "base/units.h"
#include "base/util.h"

enum {
	OPTION_TRANSIENT = 256,
	OPTION_READY_FD,
	OPTION_NO_KERNEL,
};

static const struct row {
	struct option option;
	const char *help;
} rows[] = {
	{ { "daemonize", no_argument, NULL, 'd' }, "go to the background once ready" },
	{ { "group", required_argument, NULL, 'g' },
	  "the group that may control root's daemon (default: tracing)" },
	{ { "no-kernel", no_argument, NULL, OPTION_NO_KERNEL }, "do not trace the kernel" },
	{ { "ready-fd", required_argument, NULL, OPTION_READY_FD },
	  "write a byte to this descriptor once ready" },
	{ { "transient", no_argument, NULL, OPTION_TRANSIENT },
	  "end with the parent, and remove the run directory" },
	{ { "help", no_argument, NULL, 'h' }, "show this text" },
	{ { "version", no_argument, NULL, 'V' }, "show the version" },
};

void options_print_help(void)
{
	printf("Usage: %s [OPTION]...\n\n"
	       "Records this user's programs. `furrow create` starts it when it is needed.\n"
	       "On SIGTERM it writes out what its buffers hold, and ends.\n\n",
	       program_invocation_short_name);
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		printf("  --%-12s %s\n", rows[i].option.name, rows[i].help);
}

static bool read_descriptor(const char *text, int *fd, struct error *error)
{
	uint64_t number;

	if (!parse_count(text, &number, error))
		return false;
	*fd = (int)SMALLER(number, INT_MAX);
	return fcntl(*fd, F_GETFD) >= 0 || fail_errno(error, "--ready-fd=%s", text);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	struct option table[COUNT_OF(rows) + 1] = { 0 };

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		table[i] = rows[i].option;
	*options = (struct options){ .ready_fd = -1 };
	opterr = 0;
	for (int key, at = optind; (key = getopt_long(argc, argv, "+dg:hV", table, NULL)) != -1;
	     at = optind) {
		options->daemonize |= key == 'd';
		options->transient |= key == OPTION_TRANSIENT;
		options->help |= key == 'h';
		options->version |= key == 'V';
		if (key == 'g')
			options->group = optarg;
		if (key == OPTION_READY_FD && !read_descriptor(optarg, &options->ready_fd, error))
			return false;
		if (key == '?')
			return fail(error, "usage", "the option '%s' is not supported; see --help",
				    argv[at]);
	}
	if (options->daemonize && (options->transient || options->ready_fd >= 0))
		return fail(error, "usage",
			    "--daemonize goes with neither --transient nor --ready-fd");
	return optind == argc || fail(error, "usage", "unexpected argument '%s'", argv[optind]);
}
