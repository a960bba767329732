/* lttng-sessiond: the daemon, with the options, files and exit statuses of LTTng's. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/util.h"
#include "config.h"
#include "daemon/main.h"
#include "daemon/options.h"
#include "lttng/sessiond/autoload.h"
#include "lttng/sessiond/pid_file.h"
#include "service/config_file.h"

static struct {
	const char *config, *load, *pid_file;
	bool signal_parent, quiet, verbose, list_options;
} given;

static pid_t parent;

/* About consumer daemons, kernel modules or counters, none of which furrow has. */
#define MEANINGLESS(option) \
	{ \
		option, .placeholder = "VALUE" \
	}
#define SOCKET_REFUSAL "set FURROW_RUNDIR to choose where programs and commands meet the daemon"

static const struct option_row rows[] = {
	{ "background", 'b', &daemon_options.background,
	  .help = "as --daemonize, but keep the standard streams" },
	{ "sig-parent", 'S', &given.signal_parent, .help = "send the parent SIGUSR1 once ready" },
	{ "config", 'f', .text = &given.config, "FILE", "read options from this INI file too" },
	{ "load", 'l', .text = &given.load, "PATH",
	  "load these saved sessions, not those of the auto folders" },
	{ "pidfile", 'p', .text = &given.pid_file, "FILE", "write the process id here" },
	{ "quiet", 'q', &given.quiet, .help = "print nothing, not even errors" },
	{ "verbose", 'v', &given.verbose, .help = "report each step of starting and ending" },
	{ "list-options", 0, &given.list_options, .help = "show the name of every option" },
	{ "agent-tcp-port", .placeholder = "PORT", .refusal = "the daemon chooses the port" },
	{ "apps-sock", 'a', .placeholder = "PATH", .refusal = SOCKET_REFUSAL },
	{ "client-sock", 'c', .placeholder = "PATH", .refusal = SOCKET_REFUSAL },
	{ "verbose-consumer", .letter = 'Z' },
	{ "consumerd32-path", 'u', .placeholder = "PATH" },
	{ "consumerd32-libdir", 'U', .placeholder = "PATH" },
	{ "consumerd64-path", 't', .placeholder = "PATH" },
	{ "consumerd64-libdir", 'T', .placeholder = "PATH" },
	MEANINGLESS("kconsumerd-cmd-sock"),
	MEANINGLESS("kconsumerd-err-sock"),
	MEANINGLESS("ustconsumerd32-cmd-sock"),
	MEANINGLESS("ustconsumerd32-err-sock"),
	MEANINGLESS("ustconsumerd64-cmd-sock"),
	MEANINGLESS("ustconsumerd64-err-sock"),
	MEANINGLESS("kmod-probes"),
	MEANINGLESS("extra-kmod-probes"),
	MEANINGLESS("event-notifier-error-buffer-size-kernel"),
	MEANINGLESS("event-notifier-error-buffer-size-userspace"),
	{ 0 },
};

static bool starting(struct daemon *daemon, struct error *error)
{
	const char *pid_file = pid_file_write(error);

	/* Tracing matters more than a file that nobody asked for. */
	if (!pid_file && given.pid_file)
		return false;
	if (!pid_file)
		daemon_log("%s; going on without it", error->message);
	if (given.verbose)
		daemon_log("process %d has the run directory %s and the pid file %s", getpid(),
			   daemon->rundir_path, pid_file ?: "(none)");
	return autoload_make(daemon, given.verbose, error);
}

static void ready(void)
{
	if (given.verbose)
		daemon_log("ready");
	if (given.signal_parent && parent > 0 && kill(parent, SIGUSR1))
		daemon_log("cannot signal the parent, process %d: %m", parent);
}

static bool silence(struct error *error)
{
	const int null = open("/dev/null", O_WRONLY);
	const bool done = null >= 0 && dup2(null, STDERR_FILENO) >= 0;

	if (null > STDERR_FILENO)
		close(null);
	return done || fail_errno(error, "cannot open /dev/null");
}

static const struct option_row *const tables[] = { rows, daemon_option_rows, NULL };

static bool serve(int argc, char **argv, struct error *error)
{
	static const struct daemon_hooks hooks = { starting, ready };

	parent = getppid();
	/* The command line names a file, and also overrides every file. */
	if (!config_files_apply(tables, "[sessiond]", given.config, error) ||
	    !options_parse(tables, argc, argv, error) || (given.quiet && !silence(error)) ||
	    !pid_file_choose(given.pid_file, error) || !autoload_read(given.load, error))
		return false;

	const bool served = daemon_main(&hooks, error);
	pid_file_remove();
	if (served && given.verbose)
		daemon_log("ended");
	return served;
}

static bool run(int argc, char **argv, struct error *error)
{
	if (!options_parse(tables, argc, argv, error))
		return false;
	if (daemon_options.help)
		options_print_help(tables);
	else if (daemon_options.version)
		puts("2.13.0 (furrow " FURROW_VERSION ")");
	else if (given.list_options)
		option_tables_print_names(tables);
	else
		return serve(argc, argv, error);
	return true;
}

int main(int argc, char **argv)
{
	struct error error;

	if (run(argc, argv, &error))
		return 0;
	daemon_log("%s", error.message);
	return 1;
}
