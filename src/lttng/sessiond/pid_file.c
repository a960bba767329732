#include "lttng/sessiond/pid_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"
#include "service/places.h"

#define PID_FILE "/lttng-sessiond.pid"
#define LTTNG_LOCK_FILE "lttng-sessiond.lck"

static struct {
	char path[PATH_MAX];
	bool is_default;
	bool is_system;
	bool written;
} file;

bool pid_file_choose(const char *path, struct error *error)
{
	char own[PATH_MAX], here[PATH_MAX] = "";

	file.is_default = !path;
	file.is_system = !path && geteuid() == 0 && uses_system_files();
	if (file.is_system)
		path = SYSTEM_RUN_FOLDER PID_FILE;
	if (!path && home_place(own, PID_FILE))
		path = own;
	if (!path)
		return true;
	if (*path != '/' && !getcwd(here, sizeof(here)))
		return fail_errno(error, "cannot find the working directory");
	return snprintf(file.path, PATH_MAX, "%s%s%s", here, *here ? "/" : "", path) < PATH_MAX ||
	       fail(error, "usage", "the pid file's path is over %d bytes", PATH_MAX - 1);
}

static long read_pid(void)
{
	AUTO_CLOSE int fd = os_open_regular(AT_FDCWD, file.path, O_RDONLY);
	char text[24] = "";

	return fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : 0;
}

static bool names_another_daemon(void)
{
	static const char name[] = "(lttng-sessiond) ";
	const long pid = read_pid();
	char path[48], status[1024];

	snprintf(path, sizeof(path), "/proc/%ld/stat", pid);
	if (pid == getpid() || !os_read_text(path, status, sizeof(status)))
		return false;

	const char *found = strstr(status, name);
	return found && found[strlen(name)] != 'Z';
}

/* This also finds one whose process id means nothing in this namespace. */
static bool lttng_holds_lock(int folder)
{
	AUTO_CLOSE int fd = os_open_regular(folder, LTTNG_LOCK_FILE, O_RDONLY);
	struct flock lock = { .l_type = F_WRLCK };

	return fd >= 0 && !fcntl(fd, F_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static bool write_pid(struct error *error)
{
	const char *name = strrchr(file.path, '/') + 1;
	char parent[PATH_MAX], text[16];
	struct stat status;

	snprintf(parent, sizeof(parent), "%.*s", (int)(name - file.path), file.path);
	if (file.is_default && mkdir(parent, file.is_system ? 0755 : 0700) && errno != EEXIST)
		return fail_errno(error, "cannot make %s for the pid file", parent);

	AUTO_CLOSE int folder = os_open_path(parent);
	if (folder < 0)
		return fail_errno(error, "cannot write the pid file %s", file.path);
	if (!lstat(file.path, &status) && !S_ISREG(status.st_mode))
		return fail(error, "usage", "the pid file %s is not a regular file", file.path);
	if (names_another_daemon() || (!strcmp(name - 1, PID_FILE) && lttng_holds_lock(folder)))
		return fail(error, "usage",
			    "the pid file %s belongs to another daemon that is running", file.path);

	const int length = snprintf(text, sizeof(text), "%d\n", getpid());
	return os_replace_file(folder, name, text, (size_t)length, 0644) ||
	       fail_errno(error, "cannot write the pid file %s", file.path);
}

const char *pid_file_write(struct error *error)
{
	file.written = *file.path
			       ? write_pid(error)
			       : fail(error, "usage",
				      "there is no pid file: neither LTTNG_HOME nor HOME is set");
	return file.written ? file.path : NULL;
}

void pid_file_remove(void)
{
	if (file.written && read_pid() == getpid())
		unlink(file.path);
}
