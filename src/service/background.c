#include "service/background.h"

#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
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

/* The protocol of sd_notify(3). If it fails, the manager gives up waiting and says so. */
static void notify_manager(void)
{
	static const char message[] = "READY=1";
	const char *name = secure_getenv("NOTIFY_SOCKET") ?: "";
	const size_t length = strlen(name);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if ((*name != '/' && *name != '@') || length > sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, name, length);
	if (*name == '@')
		address.sun_path[0] = '\0';

	AUTO_CLOSE int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	sendto(manager, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
	       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
}

void service_announce(int ready, bool silent)
{
	if (silent) {
		AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			dup2(null, fd);
	}
	/* If a parent waits, the variable is meant for that parent's service. */
	if (ready < 0)
		notify_manager();
	else if (write(ready, "", 1) >= 0)
		close(ready);
}
