#include "base/rundir.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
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

bool rundir_make_drop_folder(int parent, const char *name)
{
	return make_folder(parent, name, geteuid() ? 0700 : 01777);
}

static int refuse(struct error *error, const char *path, const char *reason)
{
	fail(error, "permission", "the run directory %s %s; remove it, or set FURROW_RUNDIR", path,
	     reason);
	errno = EPERM;
	return -1;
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
	if (status.st_uid != 0 && (status.st_uid != geteuid() || !strcmp(path, RUNDIR_SYSTEM)))
		return refuse(error, path, "belongs to another user");

	const bool ours = create && status.st_uid == geteuid();
	if (status.st_mode & (S_IWGRP | S_IWOTH)) {
		/* A umask of 002 makes such a directory; a shared one such as /tmp is sticky. */
		if (!ours || status.st_mode & S_ISVTX || fchmod(fd, mode))
			return refuse(error, path, "can be written by other users");
	}
	if (ours && !rundir_make_drop_folder(fd, RUNDIR_PROCESSES)) {
		fail_errno(error, "cannot write to the run directory %s", path);
		return -1;
	}
	return TAKE(fd, -1);
}
