#include "cli/view/pager.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/util.h"
#include "cli/paths.h"
#include "cli/process.h"

/* Null for none. */
static const char *pager_command(void)
{
	const char *command = getenv("PAGER");
	char path[PATH_MAX];

	if (command)
		return command[strspn(command, " \t")] ? command : NULL;
	return path_find_program("less", path) ? "less" : NULL;
}

/* Whatever the user's options for less are, it must pass colours. */
static bool prepare(const void *context)
{
	AUTO_BUFFER struct buffer options = { 0 };

	buffer_printf(&options, "-R %s", getenv("LESS") ?: "-FX");
	return !options.failed && !setenv("LESS", options.data, true) &&
	       dup2(*(const int *)context, STDIN_FILENO) >= 0;
}

/* Returns a copy of what `fd` was, or -1. */
static int redirect(int fd, int to)
{
	AUTO_CLOSE int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	return copy >= 0 && dup2(to, fd) >= 0 ? TAKE(copy, -1) : -1;
}

static void restore(int fd, int copy)
{
	if (copy >= 0) {
		dup2(copy, fd);
		close(copy);
	}
}

bool pager_start(struct pager *pager, struct error *error)
{
	char *words[] = { "/bin/sh", "-c", (char *)pager_command(), NULL };
	int ends[2];

	if (!words[2])
		return true;
	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(error, "cannot make a pipe for the pager");

	AUTO_CLOSE const int theirs = ends[0];
	AUTO_CLOSE const int ours = ends[1];
	const pid_t pid = process_spawn(words, prepare, &theirs, error);
	if (pid < 0)
		return false;
	/* Ctrl-C is the pager's: it ends a search there, and must not cut the trace short. */
	signal(SIGINT, SIG_IGN);
	*pager = (struct pager){ pid, redirect(STDOUT_FILENO, ours), -1 };
	if (pager->output < 0)
		return fail_errno(error, "cannot write to the pager");
	if (isatty(STDERR_FILENO))
		pager->errors = redirect(STDERR_FILENO, ours);
	return true;
}

bool pager_finish(struct pager *pager, struct error *error)
{
	int status = 0;

	if (!pager->pid)
		return true;
	restore(STDOUT_FILENO, pager->output);
	restore(STDERR_FILENO, pager->errors);
	while (waitpid(pager->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	pager->pid = 0;
	status = process_status(status);
	return (status != process_failure_status(ENOENT) &&
		status != process_failure_status(EACCES)) ||
	       fail(error, "system", "cannot run the pager '%s'; change PAGER, or make it empty",
		    pager_command());
}
