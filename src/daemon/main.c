/* Takes a run directory, serves it until told to end, and leaves it tidy. */
#include "daemon/main.h"

#include <fcntl.h>
#include <grp.h>
#include <jansson.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/platform.h"
#include "base/rundir.h"
#include "base/util.h"
#include "daemon/adopt.h"
#include "daemon/diagnosis/apps.h"
#include "daemon/fault_guard.h"
#include "daemon/loop.h"
#include "daemon/network/claims.h"
#include "daemon/options.h"
#include "daemon/selection/publish.h"
#include "daemon/server.h"
#include "daemon/triggers/triggers.h"
#include "service/background.h"

static const struct daemon_hooks *program;
static int ready_fd;
static struct daemon self = { .lock = PTHREAD_MUTEX_INITIALIZER,
			      .session_released = PTHREAD_COND_INITIALIZER };

static void announce_ready(void)
{
	if (program->ready)
		program->ready();
	service_announce(ready_fd, daemon_options.daemonize);
}

/*
 * Jansson drops bytes when an allocation fails as it reads or writes, and a command that has taken
 * effect has to be answered. So it waits a few seconds for memory.
 */
static void *allocate_patiently(size_t size)
{
	void *memory = malloc(size);

	for (unsigned pause_ms = 0; !memory && pause_ms < 100; pause_ms++) {
		if (pause_ms)
			usleep(pause_ms * 1000);
		memory = malloc(size);
	}
	return memory;
}

static void prepare_process(void)
{
	service_prepare();
	fault_guard_install();
	json_set_alloc_funcs(allocate_patiently, free);
	/* Large buffers go back to the system when they are freed, and threads share few arenas. */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	mallopt(M_ARENA_MAX, 2);
}

/* The lock lasts as long as the process, however that ends. */
static bool lock_rundir(struct error *error)
{
	const int fd =
		openat(self.rundir, RUNDIR_LOCK, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	char pid[16];

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(error, "running", "a daemon is already running in %s",
			    self.rundir_path);

	const int length = snprintf(pid, sizeof(pid), "%d\n", getpid());
	return (fd >= 0 && !ftruncate(fd, 0) && os_write_at(fd, pid, (size_t)length, 0)) ||
	       fail_errno(error, "cannot write %s/" RUNDIR_LOCK, self.rundir_path);
}

static bool take_rundir(struct error *error)
{
	struct stat status;

	if (!rundir_path(self.rundir_path, error) ||
	    (self.rundir = rundir_open(self.rundir_path, true, error)) < 0)
		return false;
	if (fstat(self.rundir, &status) || status.st_uid != geteuid())
		return fail(error, "permission",
			    "the run directory %s is root's; only root's daemon runs there",
			    self.rundir_path);
	if (!lock_rundir(error))
		return false;
	self.processes = os_open_directory(self.rundir, RUNDIR_PROCESSES);
	if (self.processes < 0 ||
	    (mkdirat(self.rundir, RUNDIR_SESSIONS, 0755) && errno != EEXIST) ||
	    fchmodat(self.rundir, RUNDIR_SESSIONS, 0755, 0) || chdir("/"))
		return fail_errno(error, "cannot set up the run directory %s", self.rundir_path);
	if (!adopt_sessions(&self, error) || !publish_state(&self, error))
		return false;
	/* It would not live to finish them. */
	if (!daemon_options.transient)
		claims_take_up(&self);
	adopt_triggers(&self);
	apps_wake(self.processes, NULL);
	if (!strcmp(self.rundir_path, RUNDIR_SYSTEM))
		apps_wake_all_users();
	return true;
}

/* Only what furrow put there goes: FURROW_RUNDIR may name a directory that holds more. */
static void remove_rundir(void)
{
	os_remove_tree(self.rundir, RUNDIR_PROCESSES);
	unlinkat(self.rundir, RUNDIR_LOCK, 0);
	rmdir(self.rundir_path);
}

static bool find_group(struct error *error)
{
	const bool shared = geteuid() == 0 && !daemon_options.transient;
	const struct group *group = shared ? getgrnam(daemon_options.group ?: "tracing") : NULL;

	self.group = group ? group->gr_gid : (gid_t)-1;
	return group || !shared || !daemon_options.group ||
	       fail(error, "usage", "there is no group named '%s'", daemon_options.group);
}

static bool run(struct error *error)
{
	if (!platform_check(error) || !find_group(error) ||
	    ((daemon_options.daemonize || daemon_options.background) &&
	     (ready_fd = service_detach(error)) < 0))
		return false;
	if (daemon_options.transient)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (!take_rundir(error) || (program->starting && !program->starting(&self, error)))
		return false;

	const int listener = server_listen(&self, error);
	/* Sessions that were adopted stay for the next daemon. */
	if (listener < 0 || !loop_run(&self, listener, announce_ready, error))
		return false;
	unlinkat(self.rundir, RUNDIR_SOCKET, 0);
	triggers_close();
	/* The lock is kept to the end, so that no command starts any more. */
	pthread_mutex_lock(&self.lock);
	daemon_close(&self);
	if (daemon_options.transient)
		remove_rundir();
	return true;
}

bool daemon_main(const struct daemon_hooks *hooks, struct error *error)
{
	program = hooks;
	ready_fd = options_ready_fd();
	prepare_process();
	return run(error);
}
