/* Starts the relay's parts in order, and ends them. */
#include "relay/server/main.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/rundir.h"
#include "base/util.h"
#include "relay/live/live.h"
#include "relay/net/security.h"
#include "relay/server/log.h"
#include "relay/server/server.h"
#include "service/background.h"

/* It is made absolute, since the relay may then change its directory. */
static bool find_output(const char *chosen, char path[PATH_MAX], struct error *error)
{
	const char *base = chosen ?: rundir_home();
	char here[PATH_MAX] = "";

	if (!*base)
		return fail(error, "usage", "there is no $HOME to put traces in; give --output");
	if (*base != '/' && !getcwd(here, sizeof(here)))
		return fail_errno(error, "cannot find the current directory");
	return snprintf(path, PATH_MAX, "%s%s%s%s", here, *here ? "/" : "", base,
			chosen ? "" : "/lttng-traces") < PATH_MAX ||
	       fail(error, "usage", "the path of the output folder is too long");
}

static bool limit_descriptors(int most, struct error *error)
{
	struct rlimit files;

	if (!most || getrlimit(RLIMIT_NOFILE, &files))
		return true;
	files.rlim_cur = (rlim_t)most;
	return !setrlimit(RLIMIT_NOFILE, &files) ||
	       fail(error, "usage", "--fd-pool-size is at most %ju, the limit of `ulimit -Hn`",
		    (uintmax_t)files.rlim_max);
}

static bool enter_directory(const struct relay_settings *settings, struct error *error)
{
	const bool detached = settings->daemonize || settings->background;
	const char *path = settings->working_directory ?: detached ? "/" : NULL;

	return !path || !chdir(path) || fail_errno(error, "cannot work in %s", path);
}

static void log_warning(const char *message)
{
	relay_log("%s", message);
}

static bool open_parts(struct server_parts *parts, struct error *error)
{
	const struct relay_settings *settings = parts->settings;
	static char output[PATH_MAX];

	if (!limit_descriptors(settings->descriptors, error) ||
	    !find_output(settings->output, output, error) ||
	    (relay_settings_use_tls(settings) &&
	     !(parts->security = link_security_new(&settings->tls, true, error))) ||
	    !enter_directory(settings, error) || !listeners_open(parts->listeners, settings, error))
		return false;
	parts->live = live_new();
	if (!parts->live)
		return fail_memory(error);

	const struct store_options options = { .output = output,
					       .group_by_session = settings->group_by_session,
					       .disallow_clear = settings->disallow_clear,
					       .live = parts->live,
					       .warn = log_warning };
	parts->store = store_open(&options, error);
	return parts->store;
}

static void close_parts(struct server_parts *parts)
{
	listeners_close(parts->listeners);
	if (parts->store)
		store_close(parts->store);
	if (parts->live)
		live_free(parts->live);
	link_security_free(parts->security);
}

static bool serve(const struct relay_settings *settings, struct error *error)
{
	static struct listeners listeners;
	struct server_parts parts = { .settings = settings, .listeners = &listeners };
	int ready = -1;
	sigset_t ending;

	service_prepare();
	if ((settings->daemonize || settings->background) && (ready = service_detach(error)) < 0)
		return false;
	/* Large buffers go back to the system when they are freed, and threads share few arenas. */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	mallopt(M_ARENA_MAX, 4);
	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGINT);
	sigprocmask(SIG_BLOCK, &ending, NULL);

	AUTO_CLOSE int stop = signalfd(-1, &ending, SFD_CLOEXEC);
	bool served = (stop >= 0 || fail_errno(error, "cannot watch for signals")) &&
		      open_parts(&parts, error);
	if (served) {
		service_announce(ready, settings->daemonize);
		served = server_run(&parts, stop, error);
	}
	close_parts(&parts);
	return served;
}

static bool run(int argc, char **argv, const char *version, struct error *error)
{
	const struct relay_settings *settings = relay_settings_read(argc, argv, error);

	if (!settings)
		return false;
	if (settings->help)
		relay_settings_print_help();
	else if (settings->version)
		puts(version);
	else if (settings->list_options)
		relay_settings_print_names();
	else if (settings->make_key)
		return security_make_key(settings->make_key, error);
	else
		return serve(settings, error);
	return true;
}

int relay_main(int argc, char **argv, const char *version)
{
	struct error error;

	if (run(argc, argv, version, &error))
		return 0;
	relay_log("%s", error.message);
	return 1;
}
