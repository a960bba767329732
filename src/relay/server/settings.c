#include "relay/server/settings.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "base/util.h"
#include "service/config_file.h"

enum {
	FEWEST_DESCRIPTORS = 100,
	LONGEST_KEEP_ALIVE_S = 32767,
	MOST_KEEP_ALIVE_PROBES = 127,
};

static struct relay_settings given = { .control_url = "tcp://localhost",
				       .data_url = "tcp://localhost",
				       .live_url = "tcp://localhost" };
static const char *config, *pool_size;

static const struct option_row rows[] = {
	{ "output", 'o', .text = &given.output, "DIR",
	  "where traces go (default: ~/lttng-traces)" },
	{ "group-output-by-host", 'p', &given.group_by_session, .negates = true,
	  .help = "write HOST/SESSION-DATE (the default)" },
	{ "group-output-by-session", 's', &given.group_by_session,
	  .help = "write SESSION/HOST-DATE" },
	{ "disallow-clear", 'x', &given.disallow_clear, .help = "let no sender clear its trace" },
	{ "control-port", 'C', .text = &given.control_url, "URL",
	  "for senders (default: tcp://localhost:5342)" },
	{ "data-port", 'D', .text = &given.data_url, "URL",
	  "for senders too (default: tcp://localhost:5343)" },
	{ "live-port", 'L', .text = &given.live_url, "URL",
	  "for viewers (default: tcp://localhost:5344)" },
	{ "make-key", 0, .text = &given.make_key, "FILE", "write a new shared key, and end" },
	{ "tls-key", 0, .text = &given.tls.shared_key, "FILE",
	  "require this key (default: $FURROW_TLS_KEY)" },
	{ "tls-certificate", 0, .text = &given.tls.certificate, "FILE",
	  "use certificates; this is the relay's" },
	{ "tls-private-key", 0, .text = &given.tls.private_key, "FILE", "its private key" },
	{ "tls-authority", 0, .text = &given.tls.authority, "FILE",
	  "who signs the peers' certificates" },
	{ "insecure", 0, &given.insecure, .help = "listen beyond loopback without TLS" },
	{ "daemonize", 'd', &given.daemonize, .help = "go to the background once listening" },
	{ "background", 'b', &given.background, .help = "the same, but keep the standard streams" },
	{ "working-directory", 'w', .text = &given.working_directory, "DIR", "run in this folder" },
	{ "fd-pool-size", 0, .text = &pool_size, "COUNT", "use at most this many descriptors" },
	{ "config", 'f', .text = &config, "FILE", "read options from this INI file too" },
	{ "group", 'g', .placeholder = "GROUP", .help = "no effect: there is no health socket" },
	{ "verbose", 'v', &given.verbose, .help = "report each connection" },
	{ "list-options", 0, &given.list_options, .help = "show the name of every option" },
	{ "help", 'h', &given.help, .help = "show this text" },
	{ "version", 'V', &given.version, .help = "show the version" },
	{ 0 },
};

static const struct option_row *const tables[] = { rows, NULL };

void relay_settings_print_help(void)
{
	printf("Usage: %s [OPTION]...\n\n"
	       "Receives traces from other hosts, and serves them to live viewers.\n"
	       "An address other than loopback needs TLS, or --insecure.\n\n",
	       program_invocation_short_name);
	option_tables_print_help(tables, 25);
}

void relay_settings_print_names(void)
{
	option_tables_print_names(tables);
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static bool read_number(const char *name, const char *text, int least, int most, int *number,
			struct error *error)
{
	uint64_t count;

	if (!parse_count(text, &count, error) || count < (uint64_t)least || count > (uint64_t)most)
		return fail(error, "usage", "%s is a number from %d to %d, not '%s'", name, least,
			    most, text);
	*number = (int)count;
	return true;
}

/* To LTTng, both 0 and -1 ask for the default. */
static bool number_variable(const char *name, int most, int *number, struct error *error)
{
	const char *text = variable(name);

	return !text || !strcmp(text, "-1") || read_number(name, text, 0, most, number, error);
}

static bool flag_variable(const char *name, bool *flag, struct error *error)
{
	const char *text = variable(name);

	return !text || config_parse_flag(name, text, flag, error);
}

static bool read_environment(struct error *error)
{
	struct keep_alive *keep = &given.keep_alive;

	given.working_directory = variable("LTTNG_RELAYD_WORKING_DIRECTORY");
	return flag_variable("LTTNG_RELAYD_DISALLOW_CLEAR", &given.disallow_clear, error) &&
	       flag_variable("LTTNG_RELAYD_TCP_KEEP_ALIVE", &keep->enabled, error) &&
	       number_variable("LTTNG_RELAYD_TCP_KEEP_ALIVE_IDLE_TIME", LONGEST_KEEP_ALIVE_S,
			       &keep->idle_s, error) &&
	       number_variable("LTTNG_RELAYD_TCP_KEEP_ALIVE_PROBE_INTERVAL", LONGEST_KEEP_ALIVE_S,
			       &keep->interval_s, error) &&
	       number_variable("LTTNG_RELAYD_TCP_KEEP_ALIVE_MAX_PROBE_COUNT",
			       MOST_KEEP_ALIVE_PROBES, &keep->probes, error) &&
	       number_variable("LTTNG_NETWORK_SOCKET_TIMEOUT", INT_MAX, &given.timeout_ms, error);
}

static bool settle(struct error *error)
{
	struct link_files *tls = &given.tls;

	if (!relay_settings_use_tls(&given))
		tls->shared_key = variable("FURROW_TLS_KEY");
	if (given.insecure && relay_settings_use_tls(&given))
		return fail(error, "usage",
			    "--insecure goes with neither a --tls option nor $FURROW_TLS_KEY");
	return !pool_size || read_number("--fd-pool-size", pool_size, FEWEST_DESCRIPTORS, INT_MAX,
					 &given.descriptors, error);
}

const struct relay_settings *relay_settings_read(int argc, char **argv, struct error *error)
{
	if (!option_tables_parse(tables, argc, argv, error))
		return NULL;
	if (given.help || given.version || given.list_options || given.make_key)
		return &given;
	/* The command line names a file, and also overrides every file. */
	return read_environment(error) && config_files_apply(tables, "[relayd]", config, error) &&
			       option_tables_parse(tables, argc, argv, error) && settle(error)
		       ? &given
		       : NULL;
}
