#include "cli/process.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/os.h"
#include "base/util.h"

int process_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_failure_status(int cause)
{
	return cause == ENOENT ? 127 : 126;
}

pid_t process_spawn(char *const *words, bool (*prepare)(const void *context), const void *context,
		    struct error *error)
{
	/* While SIGCHLD is ignored, the kernel throws exit statuses away. */
	static bool sigchld_was_ignored;
	int report[2], cause;

	sigchld_was_ignored |= signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	if (pipe2(report, O_CLOEXEC)) {
		fail_errno(error, "cannot make a pipe");
		return -1;
	}

	const pid_t pid = fork();
	if (!pid) {
		if (sigchld_was_ignored)
			signal(SIGCHLD, SIG_IGN);
		if (prepare(context))
			execvp(words[0], words);
		cause = errno;
		_exit(write(report[1], &cause, sizeof(cause)) < 0 ? 126 : 127);
	}
	cause = errno;
	close(report[1]);

	AUTO_CLOSE int reader = report[0];
	if (pid > 0) {
		if (TEMP_FAILURE_RETRY(read(reader, &cause, sizeof(cause))) != sizeof(cause))
			return pid;
		waitpid(pid, NULL, 0);
	}
	errno = cause;
	fail_errno(error, "cannot run '%s'", words[0]);
	return -1;
}

int process_reap(pid_t pid, unsigned seconds)
{
	const uint64_t deadline = os_monotonic_ns() + seconds * NS_PER_S;
	int status = 0;

	while (!waitpid(pid, &status, WNOHANG)) {
		if (os_monotonic_ns() > deadline) {
			kill(pid, SIGKILL);
			/* Not waited for: a process that hangs on a disk outlasts even this. */
			return 128 + SIGKILL;
		}
		usleep(1000);
	}
	return process_status(status);
}

bool process_occupy_standard_descriptors(struct error *error)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			return fail_errno(error, "cannot open /dev/null");
	return true;
}
