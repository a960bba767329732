#include "cli/daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/os.h"
#include "base/platform.h"
#include "base/rundir.h"
#include "base/util.h"
#include "cli/face.h"
#include "cli/paths.h"
#include "cli/process.h"

enum {
	STATUS_ALREADY_RUNNING = 3,
	START_SECONDS = 60,
	RACE_SECONDS = 10
};

bool daemon_find(const char *chosen, const char *name, const char *built_in, char path[PATH_MAX],
		 struct error *error)
{
	AUTO_FREE char *folder = realpath("/proc/self/exe", NULL);

	if (!folder)
		return fail_errno(error, "cannot read /proc/self/exe");
	*strrchr(folder, '/') = '\0';
	if (chosen && strchr(chosen, '/'))
		return path_absolute(chosen, path, error);
	if (chosen)
		return snprintf(path, PATH_MAX, "%s/%s", folder, chosen) < PATH_MAX ||
		       fail(error, "system", "the path of %s is too long", chosen);
	return (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX &&
		!access(path, F_OK)) ||
	       (snprintf(path, PATH_MAX, "%s/%s/%s", folder, built_in, name) < PATH_MAX &&
		!access(path, F_OK)) ||
	       fail(error, "system", "cannot find %s, which belongs in %s", name, folder);
}

static bool prepare(const void *context)
{
	const struct daemon_launch *launch = context;
	const int nothing = open("/dev/null", O_RDWR);
	sigset_t none;

	if (nothing < 0 || setsid() < 0 ||
	    (launch->rundir && setenv("FURROW_RUNDIR", launch->rundir, true)) ||
	    dup2(nothing, STDIN_FILENO) < 0 || dup2(nothing, STDOUT_FILENO) < 0 ||
	    dup2(launch->log, STDERR_FILENO) < 0)
		return false;
	close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
	for (int number = 1; number < NSIG; number++) {
		/* Ignoring a signal drops one that came for the process group just left. */
		signal(number, SIG_IGN);
		signal(number, SIG_DFL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	return launch->ready < 0 || !fcntl(launch->ready, F_SETFD, 0);
}

pid_t daemon_spawn_program(char *path, const struct daemon_launch *launch, struct error *error)
{
	char *const words[] = { path, (char *)launch->options[0], (char *)launch->options[1],
				(char *)launch->options[2], NULL };

	return process_spawn(words, prepare, launch, error);
}

pid_t daemon_spawn(const struct daemon_launch *launch, struct error *error)
{
	char path[PATH_MAX];

	return daemon_find(face.daemon, "furrowd", "../daemon", path, error)
		       ? daemon_spawn_program(path, launch, error)
		       : -1;
}

int daemon_log_open(struct error *error)
{
	const int log = memfd_create("furrowd-log", MFD_CLOEXEC);

	if (log < 0)
		fail_errno(error, "cannot make a file for the daemon's messages");
	return log;
}

bool daemon_fail_as(const char *what, int log, int status, struct error *error)
{
	char reason[sizeof(error->message)];
	ssize_t length = pread(log, reason, sizeof(reason), 0);

	while (length > 0 && reason[length - 1] == '\n')
		length--;
	if (length <= 0)
		return fail(error, "system", "the %s did not start (status %d)", what, status);
	return fail(error, "system", "the %s did not start: %.*s", what, (int)length, reason);
}

bool daemon_fail_to_start(int log, int status, struct error *error)
{
	return daemon_fail_as("session daemon", log, status, error);
}

/* Also succeeds if another daemon has the run directory. */
static bool start_daemon(const char *rundir, struct error *error)
{
	AUTO_CLOSE int log = daemon_log_open(error);
	if (log < 0)
		return false;

	const pid_t pid =
		daemon_spawn(&(struct daemon_launch){ rundir, { "--daemonize" }, -1, log }, error);
	if (pid < 0)
		return false;

	const int status = process_reap(pid, START_SECONDS);
	return !status || status == STATUS_ALREADY_RUNNING ||
	       daemon_fail_to_start(log, status, error);
}

static bool note_entry(void *found, const char *name)
{
	(void)name;
	*(bool *)found = true;
	return false;
}

/* Only a daemon that was killed leaves sessions behind. */
static bool has_orphans(const char *rundir)
{
	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, rundir);
	AUTO_CLOSE int sessions =
		directory < 0 ? -1 : os_open_directory(directory, RUNDIR_SESSIONS);
	bool found = false;

	return sessions >= 0 && os_list_directory(sessions, note_entry, &found) && found;
}

bool daemon_connect(struct control *control, enum daemon_start start, struct error *error)
{
	const uint64_t deadline = os_monotonic_ns() + RACE_SECONDS * NS_PER_S;
	char rundir[PATH_MAX];

	if (!platform_check(error) || !rundir_path(rundir, error))
		return false;

	/* Another daemon may not listen yet, or may be ending; so try both steps again. */
	for (unsigned attempt = 0; !control_connect_chosen(control, error); attempt++) {
		if (strcmp(error->code, CONTROL_NO_DAEMON) != 0 || start == START_NEVER ||
		    (start == START_TO_ADOPT && !has_orphans(rundir)))
			return false;
		if (attempt > 1 && os_monotonic_ns() > deadline)
			return fail(error, "timeout",
				    "a session daemon holds %s but takes no requests; its process "
				    "id is in " RUNDIR_LOCK " there",
				    rundir);
		usleep(SMALLER(attempt, 10) * 10000);
		if (!start_daemon(rundir, error))
			return false;
	}
	return true;
}
