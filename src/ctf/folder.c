#include "ctf/folder.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"

enum {
	DIRECTORY_MODE = 0770,
	MAX_NEIGHBOURS = 10000,
};

bool ctf_folder_init(struct ctf_folder *folder, struct ctf_folder *parent, const char *wanted, ...)
{
	va_list arguments;

	*folder = (struct ctf_folder){ .parent = parent, .sink = parent ? parent->sink : NULL };
	va_start(arguments, wanted);
	if (vasprintf(&folder->wanted, wanted, arguments) < 0)
		folder->wanted = NULL;
	va_end(arguments);
	return folder->wanted;
}

void ctf_folder_forget(struct ctf_folder *folder)
{
	if (folder->note && folder->path && !strcmp(folder->note, folder->path))
		*folder->note = '\0';
	free(TAKE(folder->path, NULL));
}

void ctf_folder_free(struct ctf_folder *folder)
{
	free(TAKE(folder->path, NULL));
	free(TAKE(folder->wanted, NULL));
}

static bool make_parents(const char *path, struct error *error)
{
	char copy[PATH_MAX];

	snprintf(copy, sizeof(copy), "%s", path);
	for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(copy, DIRECTORY_MODE) && errno != EEXIST)
			return fail_errno(error, "cannot make the directory %s", copy);
		*slash = '/';
	}
	return true;
}

bool make_directories(const char *path, struct error *error)
{
	if (!make_parents(path, error))
		return false;
	if (mkdir(path, DIRECTORY_MODE) && errno != EEXIST)
		return fail_errno(error, "cannot make the directory %s", path);
	return true;
}

bool ctf_folder_make(struct ctf_folder *folder, struct error *error)
{
	char path[PATH_MAX + 16];
	struct stat status;

	if (folder->path && (!stat(folder->path, &status) || errno != ENOENT))
		return true;
	ctf_folder_forget(folder);
	if (folder->parent && !ctf_folder_make(folder->parent, error))
		return false;
	if (folder->parent && !*folder->wanted)
		return (folder->path = strdup(folder->parent->path)) || fail_memory(error);

	snprintf(path, PATH_MAX, "%s%s%s", folder->parent ? folder->parent->path : "",
		 folder->parent ? "/" : "", folder->wanted);
	if (!make_parents(path, error))
		return false;

	const size_t length = strlen(path);
	for (int i = 1; mkdir(path, DIRECTORY_MODE); i++) {
		if (errno != EEXIST || i == MAX_NEIGHBOURS)
			return fail_errno(error, "cannot make the directory %s", path);
		snprintf(path + length, sizeof(path) - length, ".%d", i);
	}
	folder->path = strdup(path);
	if (!folder->path) {
		rmdir(path);
		return fail_memory(error);
	}
	if (folder->note && !(folder->yields_note && *folder->note) && strlen(path) < PATH_MAX)
		memcpy(folder->note, path, strlen(path) + 1);
	return true;
}
