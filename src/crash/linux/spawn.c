/*
 * execve() makes any child one that sends SIGCHLD and that the program's wait() may take. So the
 * handler's child is a keeper, which shares its memory, never calls execve(), and so stays unseen.
 * The helper is the keeper's child.
 */
#include "crash/linux/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <stdalign.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "crash/format.h"
#include "crash/linux/raw.h"
#include "crash/linux/settings.h"

enum {
	STACK_SIZE = 32 * KIB,
	KILL_WAIT_MS = 1000,
	NO_PROGRAM = 127,
};

/* The keeper's exit status. */
enum outcome {
	DONE,
	NOT_STARTED,
	FAILED,
	KILLED,
	TIMED_OUT,
};

static const char *const reasons[] = {
	[NOT_STARTED] = CRASH_HELPER_NAME " could not be started",
	[FAILED] = CRASH_HELPER_NAME " failed",
	[KILLED] = CRASH_HELPER_NAME " was killed",
	[TIMED_OUT] = CRASH_HELPER_NAME " ran out of time",
};

static alignas(64) char keeper_stack[STACK_SIZE], helper_stack[STACK_SIZE];

static void set_action(int signal, sighandler_t handler)
{
	sigaction(signal, &(struct sigaction){ .sa_handler = handler }, NULL);
}

/* This is a copy of the program's table, so closing makes room even if that one is full. */
static void arrange_descriptors(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
	syscall(SYS_close, STDIN_FILENO);
	syscall(SYS_close, STDOUT_FILENO);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (syscall(SYS_fcntl, fd, F_SETFD, 0))
			syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
}

static int become_helper(void *data)
{
	const struct crash_request *request = data;
	const struct crash_settings *settings = crash_settings();
	char pid[24], address[24];
	struct crash_text pid_text = crash_text_start(pid, sizeof(pid));
	struct crash_text address_text = crash_text_start(address, sizeof(address));
	const char *const arguments[] = { CRASH_HELPER_NAME, pid, address, NULL };
	sigset_t none;

	crash_text_decimal(&pid_text, (uint64_t)request->pid);
	crash_text_hex(&address_text, (uintptr_t)request, 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	arrange_descriptors();
	/* The program's handlers must not run here, in its memory. */
	for (int signal = 1; signal < _NSIG; signal++)
		set_action(signal, signal == SIGPIPE || signal == SIGXFSZ || signal == SIGTTOU
					   ? SIG_IGN
					   : SIG_DFL);
	sigemptyset(&none);
	raw_set_mask(&none);
	syscall(SYS_execve, settings->helper, arguments, settings->environment);
	return NO_PROGRAM;
}

static bool ends_by(pid_t helper, uint64_t deadline_ns, int *status)
{
	while (syscall(SYS_wait4, helper, status, WNOHANG, NULL) != helper) {
		const uint64_t now = raw_time(CLOCK_MONOTONIC);

		if (now >= deadline_ns)
			return false;
		raw_take_signal(SIGCHLD, (long)((deadline_ns - now) / NS_PER_MS) + 1);
	}
	return true;
}

static int keep(void *data)
{
	const struct crash_request *request = data;
	int status = 0;

	raw_block_all();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	set_action(SIGCHLD, SIG_DFL);

	const pid_t helper = clone(become_helper, helper_stack + STACK_SIZE,
				   CLONE_VM | CLONE_VFORK | SIGCHLD, data);
	if (helper < 0)
		return NOT_STARTED;
	if (!ends_by(helper, request->deadline_ns, &status)) {
		kill(helper, SIGKILL);
		ends_by(helper, raw_time(CLOCK_MONOTONIC) + KILL_WAIT_MS * NS_PER_MS, &status);
		return TIMED_OUT;
	}
	if (!WIFEXITED(status))
		return KILLED;
	return !WEXITSTATUS(status)		   ? DONE
	       : WEXITSTATUS(status) == NO_PROGRAM ? NOT_STARTED
						   : FAILED;
}

const char *crash_spawn_helper(const struct crash_request *request)
{
	int status = W_EXITCODE(NOT_STARTED, 0);

	if (getauxval(AT_SECURE) || prctl(PR_GET_DUMPABLE) != 1)
		return "the process is privileged or not dumpable";

	/* Under Yama this lets the descendants of the process trace it. */
	prctl(PR_SET_PTRACER, (unsigned long)request->pid);

	const pid_t keeper =
		clone(keep, keeper_stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, (void *)request);
	while (keeper > 0 && syscall(SYS_wait4, keeper, &status, __WALL, NULL) < 0 &&
	       errno == EINTR)
		;
	prctl(PR_SET_PTRACER, 0UL);
	if (!WIFEXITED(status) || WEXITSTATUS(status) >= (int)COUNT_OF(reasons))
		return reasons[KILLED];
	return reasons[WEXITSTATUS(status)];
}
