#include "relay/store/tree.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"

bool tree_check_path(const char *path, const char *what, struct error *error)
{
	unsigned depth = 0;

	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		if (*at < ' ' || *at == 0x7f)
			return fail(error, "protocol", "%s has a control character", what);
	for (const char *name = path;; name++) {
		const size_t size = strcspn(name, "/");

		if (size <= 2 && strspn(name, ".") == size)
			return fail(error, "protocol",
				    "%s must be relative, with no empty part, \".\" or \"..\": %s",
				    what, path);
		if (!strncasecmp(name, OWN_PREFIX, strlen(OWN_PREFIX)))
			return fail(error, "protocol", "%s has a name that the relay reserves: %s",
				    what, path);
		if (++depth > TREE_MAX_DEPTH)
			return fail(error, "protocol", "%s has more than %d parts: %s", what,
				    TREE_MAX_DEPTH, path);
		name += size;
		if (!*name)
			return true;
	}
}

bool tree_is_within(const char *path, const char *folder)
{
	const size_t size = strlen(folder);

	return !strncmp(path, folder, size) && (!path[size] || path[size] == '/');
}

bool tree_has(int folder, const char *name)
{
	struct stat status;

	return !fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW);
}

static int open_child(int parent, const char *name, bool make)
{
	const int fd = os_open_directory(parent, name);

	if (fd >= 0 || errno != ENOENT || !make)
		return fd;
	if (mkdirat(parent, name, TREE_FOLDER_MODE) && errno != EEXIST)
		return -1;
	return os_open_directory(parent, name);
}

static int walk(int root, const char *path, size_t size, bool make)
{
	AUTO_FREE char *names = strndup(path, size);
	int fd = -1;

	if (!names)
		return -1;
	if (!size)
		return os_open_directory(root, ".");
	for (char *rest = names; rest;) {
		AUTO_CLOSE int parent = fd;

		fd = open_child(parent < 0 ? root : parent, strsep(&rest, "/"), make);
		if (fd < 0)
			break;
	}
	return fd;
}

int tree_open(int root, const char *path, bool make)
{
	return walk(root, path, strlen(path), make);
}

int tree_open_parent(int root, const char *path, bool make, const char **name)
{
	const char *slash = strrchr(path, '/');

	*name = slash ? slash + 1 : path;
	return walk(root, path, slash ? (size_t)(slash - path) : 0, make);
}

void tree_neighbour(const char *wanted, unsigned number, char name[256])
{
	snprintf(name, NAME_MAX + 1, number ? "%.244s.%u" : "%.255s", wanted, number);
}

int tree_begin_file(int folder)
{
	unlinkat(folder, UNFINISHED_FILE, 0);
	return openat(folder, UNFINISHED_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
		      TREE_FILE_MODE);
}

bool tree_finish_file(int folder, const char *name, bool written)
{
	if (written && !renameat(folder, UNFINISHED_FILE, folder, name))
		return true;

	const int cause = errno;
	unlinkat(folder, UNFINISHED_FILE, 0);
	errno = cause;
	return false;
}

bool tree_replace_file(int folder, const char *name, const void *data, size_t size, bool sync)
{
	AUTO_CLOSE int fd = tree_begin_file(folder);

	return fd >= 0 &&
	       tree_finish_file(folder, name,
				os_write_at(fd, data, size, 0) && (!sync || !fdatasync(fd)));
}
