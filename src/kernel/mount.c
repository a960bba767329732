#include "kernel/mount.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <tracefs.h>

#include "base/os.h"
#include "base/util.h"
#include "kernel/feed.h"

#define SYSTEM_MOUNT "/sys/kernel/tracing"

/* The kernel gives its first namespaces fixed inode numbers. */
#define FIRST_PID_NAMESPACE 0xeffffffcU
#define FIRST_USER_NAMESPACE 0xeffffffdU

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int top = -1;
static char top_path[32];

static bool is_nested(const char *namespace, ino_t first)
{
	struct stat status;

	return !stat(namespace, &status) && status.st_ino != first;
}

static bool kernel_has_tracefs(void)
{
	char text[8192];

	return !os_read_text("/proc/filesystems", text, sizeof(text)) ||
	       strstr(text, "\ttracefs\n");
}

static bool is_writable(int directory)
{
	return !faccessat(directory, "instances", W_OK | X_OK, AT_EACCESS);
}

static int open_system_mount(void)
{
	AUTO_CLOSE int directory = os_open_path(SYSTEM_MOUNT);
	struct statfs status;

	if (directory < 0 || fstatfs(directory, &status) || status.f_type != TRACEFS_MAGIC ||
	    !is_writable(directory))
		return -1;
	return TAKE(directory, -1);
}

/* No options: every mount of tracefs shares them. Older C libraries lack these three calls. */
static int mount_detached(void)
{
	AUTO_CLOSE const int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC,
			    MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);
}

static bool explain_no_mount(struct error *error)
{
	const int cause = errno;

	if (!kernel_has_tracefs())
		return fail(error, "unsupported",
			    "this kernel has no tracefs: kernel tracing needs CONFIG_FTRACE, and "
			    "no lockdown=confidentiality");
	if (cause != EPERM && cause != EACCES)
		return fail(error, "unsupported", "cannot mount tracefs (%s): mount it at %s",
			    strerror(cause), SYSTEM_MOUNT);
	if (is_nested("/proc/self/ns/user", FIRST_USER_NAMESPACE))
		return fail(error, "permission",
			    "kernel tracing needs root (CAP_SYS_ADMIN) on the host, and the daemon "
			    "is in a user namespace: run it outside");
	if (geteuid())
		return fail(error, "permission",
			    "kernel tracing needs root (CAP_SYS_ADMIN) or write access to tracefs "
			    "at %s, and user %u has neither",
			    SYSTEM_MOUNT, geteuid());
	return fail(error, "permission",
		    "root may not mount tracefs here: kernel tracing needs CAP_SYS_ADMIN, or a "
		    "writable tracefs at %s",
		    SYSTEM_MOUNT);
}

static bool check_usable(int directory, struct error *error)
{
	AUTO_CLOSE const int events = openat(directory, "available_events", O_RDONLY | O_CLOEXEC);
	const int cause = events < 0 ? errno : 0;
	char lockdown[128];

	if (cause == EPERM ||
	    (cause && os_read_text("/sys/kernel/security/lockdown", lockdown, sizeof(lockdown)) &&
	     strstr(lockdown, "[confidentiality]")))
		return fail(error, "permission",
			    "the kernel refuses tracing, even to root: boot it without "
			    "lockdown=confidentiality");
	if (cause == ENOENT)
		return fail(error, "unsupported",
			    "this kernel's tracefs has no events: kernel tracing needs "
			    "CONFIG_EVENT_TRACING, and no lockdown=confidentiality");
	if (cause || !is_writable(directory))
		return fail(error, "permission",
			    "cannot use tracefs (%s): kernel tracing needs root, or "
			    "CAP_DAC_OVERRIDE beside CAP_SYS_ADMIN",
			    strerror(cause ? cause : errno));
	/* Trackers would follow strangers, and the state dump would name the wrong tasks. */
	if (is_nested("/proc/self/ns/pid", FIRST_PID_NAMESPACE))
		return fail(error, "unsupported",
			    "the daemon is in a PID namespace, and the kernel's events have the "
			    "host's process ids: run it in the host's PID namespace (for a "
			    "container, --pid=host)");
	return true;
}

static bool find_tracefs(struct error *error)
{
	AUTO_CLOSE int directory = open_system_mount();

	if (directory < 0 && (directory = mount_detached()) < 0)
		return explain_no_mount(error);
	if (!check_usable(directory, error))
		return false;
	/* By descriptor, so that the path outlives an unmount. */
	snprintf(top_path, sizeof(top_path), "/proc/self/fd/%d", directory);
	if (tracefs_set_tracing_dir(top_path))
		return fail_memory(error);
	top = TAKE(directory, -1);
	return true;
}

const char *kernel_tracefs_path(struct error *error)
{
	pthread_mutex_lock(&lock);
	const bool found = top >= 0 || find_tracefs(error);

	pthread_mutex_unlock(&lock);
	return found ? top_path : NULL;
}

int kernel_tracefs_open(const char *name, int flags)
{
	struct error ignored;

	if (!kernel_tracefs_path(&ignored)) {
		errno = EACCES;
		return -1;
	}
	return openat(top, name, flags | O_CLOEXEC);
}

bool kernel_file_read(int directory, const char *file, struct buffer *text)
{
	AUTO_CLOSE const int fd = openat(directory, file, O_RDONLY | O_CLOEXEC);
	char part[4096];
	ssize_t size;

	if (fd < 0)
		return false;
	while ((size = TEMP_FAILURE_RETRY(read(fd, part, sizeof(part)))) > 0)
		buffer_append(text, part, (size_t)size);
	if (size < 0)
		return false;
	if (buffer_reserve(text, 1))
		return true;
	errno = ENOMEM;
	return false;
}

bool kernel_tracefs_read(const char *name, struct buffer *text)
{
	AUTO_CLOSE const int directory = kernel_tracefs_open(".", O_PATH);

	return directory >= 0 && kernel_file_read(directory, name, text);
}

bool kernel_check_access(struct error *error)
{
	return kernel_tracefs_path(error);
}
