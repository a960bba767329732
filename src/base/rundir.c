#include "base/rundir.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/os.h"
#include "base/util.h"

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

const char *rundir_home(void)
{
	const char *home = variable("LTTNG_HOME");

	if (!home)
		home = variable("HOME");
	return home ? home : "";
}

/* "/home/a/" and "/home//a" are one home. */
static uint64_t hash_of_home(void)
{
	char clean[PATH_MAX];
	size_t length = 0;

	for (const char *c = rundir_home(); *c && length < sizeof(clean); c++)
		if (*c != '/' || (c[1] && c[1] != '/'))
			clean[length++] = *c;
	return hash_bytes(clean, length);
}

bool rundir_path(char path[PATH_MAX], struct error *error)
{
	const char *chosen = variable("FURROW_RUNDIR");
	size_t length = 0;

	if (!chosen) {
		if (geteuid() == 0)
			snprintf(path, PATH_MAX, RUNDIR_SYSTEM);
		else
			snprintf(path, PATH_MAX,
				 RUNDIR_PARENT "/" RUNDIR_USER_PREFIX "%u-%016" PRIx64, geteuid(),
				 hash_of_home());
		return true;
	}
	if (*chosen != '/') {
		if (!getcwd(path, PATH_MAX - 1))
			return fail_errno(error, "cannot resolve FURROW_RUNDIR");
		length = strlen(path);
		path[length++] = '/';
	}
	/* Half of the limit is left for the names of the files inside. */
	if (length + strlen(chosen) > PATH_MAX / 2)
		return fail(error, "usage", "FURROW_RUNDIR is longer than %d bytes", PATH_MAX / 2);
	length += (size_t)snprintf(path + length, PATH_MAX - length, "%s", chosen);
	while (length > 1 && path[length - 1] == '/')
		path[--length] = '\0';
	return true;
}

/* The umask must not decide who can be traced. */
static bool make_folder(int parent, const char *name, mode_t mode)
{
	if (mkdirat(parent, name, mode))
		return errno == EEXIST;
	return !fchmodat(parent, name, mode, 0);
}

mode_t rundir_drop_mode(void)
{
	return geteuid() ? 0700 : 01777;
}

static int refuse(struct error *error, const char *path, const char *reason)
{
	fail(error, "permission", "the run directory %s %s; remove it, or set FURROW_RUNDIR", path,
	     reason);
	errno = EPERM;
	return -1;
}

/* False if the user namespace is not known to have such a user. */
static bool map_outwards(uid_t uid, uid_t *outer)
{
	char map[1024];

	*outer = uid;
	os_read_text("/proc/self/uid_map", map, sizeof(map));
	for (char *at = map;;) {
		const unsigned long inside = strtoul(at, &at, 10), outside = strtoul(at, &at, 10);
		const unsigned long count = strtoul(at, &at, 10);

		if (!count)
			return false;
		if (uid >= inside && uid - inside < count) {
			*outer = (uid_t)(outside + (uid - inside));
			return true;
		}
	}
}

uid_t rundir_outer_uid(void)
{
	uid_t outer;

	map_outwards(geteuid(), &outer);
	return outer;
}

/* Users that a namespace lacks appear as the overflow uid. The first namespace lacks none. */
static bool may_be_outsider(uid_t owner)
{
	const uid_t usual_overflow = 65534, last_uid = (uid_t)-2;
	char text[16];
	const bool known = os_read_text("/proc/sys/kernel/overflowuid", text, sizeof(text));
	uid_t outer;

	return owner == (known ? strtoul(text, NULL, 10) : usual_overflow) &&
	       !map_outwards(last_uid, &outer);
}

static bool is_mount_point(int fd)
{
	struct statx status;

	return !statx(fd, "", AT_EMPTY_PATH, 0, &status) &&
	       status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/*
 * Anybody can take a default name in /dev/shm, and a user namespace shows all outsiders as one
 * user. But only whoever set up the container can have mounted a directory, or chosen its name.
 */
static bool owner_is_trusted(int fd, const char *path, uid_t owner)
{
	if (owner == 0 || (owner == geteuid() && strcmp(path, RUNDIR_SYSTEM) != 0))
		return true;
	if (is_mount_point(fd))
		return owner == geteuid() || may_be_outsider(owner);

	const char *chosen = variable("FURROW_RUNDIR");
	const bool is_default = !strcmp(path, RUNDIR_SYSTEM) ||
				strstr(path, RUNDIR_PARENT "/" RUNDIR_USER_PREFIX) == path;
	return chosen && (!is_default || !strncmp(chosen, path, strlen(path))) &&
	       may_be_outsider(owner);
}

int rundir_open(const char *path, bool create, struct error *error)
{
	const mode_t mode = geteuid() ? 0700 : 0755;
	struct stat status;

	if (create && !make_folder(AT_FDCWD, path, mode)) {
		fail_errno(error, "cannot make the run directory %s", path);
		return -1;
	}

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status)) {
		fail_errno(error, "cannot open the run directory %s", path);
		return -1;
	}
	if (!owner_is_trusted(fd, path, status.st_uid))
		return refuse(error, path, "belongs to another user");

	const bool ours = create && status.st_uid == geteuid();
	if (status.st_mode & (S_IWGRP | S_IWOTH)) {
		/* A umask of 002 makes such a directory; a shared one such as /tmp is sticky. */
		if (!ours || status.st_mode & S_ISVTX || fchmod(fd, mode))
			return refuse(error, path, "can be written by other users");
	}
	if (ours && !make_folder(fd, RUNDIR_PROCESSES, rundir_drop_mode())) {
		fail_errno(error, "cannot write to the run directory %s", path);
		return -1;
	}
	return TAKE(fd, -1);
}
