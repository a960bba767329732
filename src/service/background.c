#include "service/background.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/util.h"

void service_prepare(void)
{
	struct rlimit files;
	sigset_t none;

	/* A file must never get the number of a standard stream. */
	for (int fd = 0; fd >= 0 && fd <= STDERR_FILENO;)
		if ((fd = open("/dev/null", O_RDWR)) > STDERR_FILENO)
			close(fd);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

int service_detach(struct error *error)
{
	int ready[2], status;
	char byte;

	close_range(STDERR_FILENO + 1, ~0U, 0);

	const pid_t child = pipe2(ready, O_CLOEXEC) ? -1 : fork();
	if (child < 0) {
		fail_errno(error, "cannot go to the background");
		return -1;
	}
	close(ready[child ? 1 : 0]);
	if (!child) {
		setsid();
		return ready[1];
	}
	if (read(ready[0], &byte, 1) == 1)
		_exit(0);
	_exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

void service_announce(int ready, bool silent)
{
	if (silent) {
		AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			dup2(null, fd);
	}
	if (ready >= 0 && write(ready, "", 1) >= 0)
		close(ready);
}
