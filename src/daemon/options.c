#include "daemon/options.h"

#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "base/util.h"

enum {
	MAX_OPTIONS = 64,
	FIRST_LONG_KEY = 256,
};

struct options daemon_options;
static int ready_fd = -1;

static const struct option_row rows[] = {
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

/* Counts through the program's rows, then the daemon's. Null past the end. */
static const struct option_row *row_at(const struct option_row *more, int index)
{
	for (; more && more->name; more++)
		if (!index--)
			return more;
	return index < (int)COUNT_OF(rows) - 1 ? &rows[index] : NULL;
}

void options_print_help(const struct option_row *more)
{
	const struct option_row *row;
	char form[64];

	printf("Usage: %s [OPTION]...\n\n"
	       "Records this user's programs. `furrow create` starts a daemon when it is needed.\n"
	       "On SIGTERM it writes out what its buffers hold, and ends.\n\n",
	       program_invocation_short_name);
	for (int i = 0; (row = row_at(more, i)); i++) {
		if (!row->help)
			continue;
		snprintf(form, sizeof(form), "--%s%s%s", row->name, row->placeholder ? "=" : "",
			 row->placeholder ?: "");
		if (row->letter)
			printf("  -%c, %-15s %s\n", row->letter, form, row->help);
		else
			printf("      %-15s %s\n", form, row->help);
	}
}

void options_print_names(const struct option_row *more)
{
	const struct option_row *row;

	for (int i = 0; (row = row_at(more, i)); i++) {
		printf("--%s\n", row->name);
		if (row->letter)
			printf("-%c\n", row->letter);
	}
}

const struct option_row *options_find(const struct option_row *more, const char *name)
{
	const struct option_row *row;

	for (int i = 0; (row = row_at(more, i)); i++)
		if (!strcasecmp(row->name, name))
			break;
	return row;
}

bool options_set(const struct option_row *row, const char *value, struct error *error)
{
	if (row->refusal)
		return fail(error, "usage", "the option '--%s' is not supported: %s", row->name,
			    row->refusal);
	if (row->text && !*value)
		return fail(error, "usage", "the option '--%s' needs a value", row->name);
	if (row->flag)
		*row->flag = value != NULL;
	if (row->text)
		*row->text = value;
	return true;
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

bool options_parse(const struct option_row *more, int argc, char **argv, struct error *error)
{
	struct option table[MAX_OPTIONS + 1] = { 0 };
	char letters[2 * MAX_OPTIONS + 3] = "+:", *end = letters + 2;
	const struct option_row *row;

	for (int i = 0; i < MAX_OPTIONS && (row = row_at(more, i)); i++) {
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
		if (!options_set(row_at(more, index), optarg ?: "", error))
			return false;
	}
	if (optind < argc)
		return fail(error, "usage", "unexpected argument '%s'", argv[optind]);
	return check_options(&daemon_options, error);
}
