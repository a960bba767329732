#include "cli/record/private_daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"
#include "cli/daemon.h"
#include "cli/process.h"
#include "cli/terminal.h"

enum {
	START_SECONDS = 60,
	END_SECONDS = 65
};

static bool make_rundir(struct private_daemon *daemon, struct error *error)
{
	char path[] = PRIVATE_RUNDIR_TEMPLATE;

	if (!mkdtemp(path))
		return fail_errno(error, "cannot make a run directory in " RUNDIR_PARENT);
	memcpy(daemon->rundir, path, sizeof(path));

	/* Under root, a command that changes its user is still recorded. */
	return !chmod(path, geteuid() ? 0700 : 0755) || fail_errno(error, "cannot set up %s", path);
}

static int stop(struct private_daemon *daemon)
{
	const pid_t pid = TAKE(daemon->pid, -1);

	kill(pid, SIGCONT);
	kill(pid, SIGTERM);
	return process_reap(pid, END_SECONDS);
}

static bool start(struct private_daemon *daemon, struct error *error)
{
	char option[32], byte;
	int ready[2];

	if (pipe2(ready, O_CLOEXEC))
		return fail_errno(error, "cannot make a pipe");
	snprintf(option, sizeof(option), "--ready-fd=%d", ready[1]);

	AUTO_CLOSE int reader = ready[0];
	const struct daemon_launch launch = {
		daemon->rundir, { "--transient", option }, ready[1], daemon->log
	};
	daemon->pid = daemon_spawn(&launch, error);
	close(ready[1]);
	if (daemon->pid < 0)
		return false;
	if (poll(&(struct pollfd){ reader, POLLIN, 0 }, 1, START_SECONDS * 1000) > 0 &&
	    read(reader, &byte, 1) == 1)
		return true;

	AUTO_CLOSE int log = TAKE(daemon->log, -1);
	return daemon_fail_to_start(log, stop(daemon), error);
}

bool private_daemon_start(struct private_daemon *daemon, struct control *control,
			  struct error *error)
{
	daemon->log = daemon_log_open(error);
	return daemon->log >= 0 && make_rundir(daemon, error) && start(daemon, error) &&
	       control_connect(control, daemon->rundir, error);
}

bool private_daemon_reconnect(struct private_daemon *daemon, struct control *control,
			      struct error *error)
{
	kill(daemon->pid, SIGCONT);
	if (control_connect(control, daemon->rundir, error))
		return true;
	if (strcmp(error->code, CONTROL_NO_DAEMON) != 0)
		return false;

	/* One that was killed has left its session for another. One that was asked to end has not.
	 */
	const int status = stop(daemon);
	if (!status)
		return fail(error, "system",
			    "the daemon was ended before the command was; the trace stops there");
	say_warning("The daemon ended with status %d before the command did; another takes over.",
		    status);
	return start(daemon, error) && control_connect(control, daemon->rundir, error);
}

static void pass_on(int log)
{
	char text[8192], *rest;
	const ssize_t length = pread(log, text, sizeof(text) - 1, 0);

	text[LARGER(length, 0)] = '\0';
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		say_aside("%s", line);
}

void private_daemon_end(struct private_daemon *daemon)
{
	const int status = daemon->pid > 0 ? stop(daemon) : 0;
	AUTO_CLOSE int log = TAKE(daemon->log, -1);

	if (log >= 0)
		pass_on(log);
	if (status)
		say_warning("The daemon ended with status %d.", status);
	if (*daemon->rundir)
		os_remove_tree(AT_FDCWD, daemon->rundir);
}
