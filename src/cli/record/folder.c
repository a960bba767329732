#include "cli/record/folder.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"
#include "cli/paths.h"

/* Where the daemon puts its traces, under the output directory. */
static const char *const trace_folders[] = { "ust", "kernel" };

/* Removes the last `count` components of `path`, as far as they are empty. */
static void remove_empty(char *path, size_t count)
{
	for (; count && (!rmdir(path) || errno == ENOENT); count--)
		*strrchr(path, '/') = '\0';
}

static bool make_path(struct folder *folder, struct error *error)
{
	char part[PATH_MAX];

	folder->made = 0;
	for (const char *end = folder->path; *end;) {
		end = strchrnul(end + 1, '/');
		snprintf(part, sizeof(part), "%.*s", (int)(end - folder->path), folder->path);
		if (!mkdir(part, 0770)) {
			folder->made++;
		} else if (errno == EEXIST) {
			folder->made = 0;
		} else {
			fail_errno(error, "cannot make the output directory %s", folder->path);
			*strrchr(part, '/') = '\0';
			remove_empty(part, folder->made);
			return false;
		}
	}

	AUTO_CLOSE int fd = open(folder->path, O_PATH | O_CLOEXEC);
	folder->held_traces = 0;
	for (size_t i = 0; i < COUNT_OF(trace_folders); i++)
		if (!faccessat(fd, trace_folders[i], F_OK, AT_SYMLINK_NOFOLLOW) || errno != ENOENT)
			folder->held_traces |= 1U << i;
	return true;
}

bool folder_make(struct folder *folder, const char *chosen, const char *command,
		 struct error *error)
{
	const struct stamp stamp = stamp_now();
	char name[100];

	if (chosen) {
		snprintf(folder->path, sizeof(folder->path), "%s", chosen);
		return make_path(folder, error);
	}

	/* Not hidden, and easy to type. */
	snprintf(name, sizeof(name), "%s", basename(command));
	for (char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && (c == name || !strchr("+-.", *c)))
			*c = '_';

	/* Of several recordings that start in one second, each gets a folder of its own. */
	do {
		if (!path_default_output(name, &stamp, folder->path, error) ||
		    !make_path(folder, error))
			return false;
	} while (!folder->made);
	return true;
}

void folder_undo(const struct folder *folder)
{
	AUTO_CLOSE int fd = open(folder->path, O_PATH | O_CLOEXEC);
	struct folder rest = *folder;

	for (size_t i = 0; fd >= 0 && i < COUNT_OF(trace_folders); i++)
		if (!(folder->held_traces & 1U << i))
			os_remove_tree(fd, trace_folders[i]);
	remove_empty(rest.path, rest.made);
}

bool folder_try(const char *path, struct error *error)
{
	struct folder folder;
	char inside[PATH_MAX + 2];

	snprintf(folder.path, sizeof(folder.path), "%s", path);
	snprintf(inside, sizeof(inside), "%s/.", path);
	if (!make_path(&folder, error))
		return false;

	const bool usable =
		!access(inside, W_OK | X_OK) || fail_errno(error, "cannot write to %s", path);
	remove_empty(folder.path, folder.made);
	return usable;
}
