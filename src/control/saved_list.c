/* Which files of a folder are saved sessions. */
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "control/saved.h"

static int is_named_as_saved(const struct dirent *entry)
{
	const char *name = entry->d_name, *suffix = strrchr(name, '.');

	/* Emacs puts .#NAME beside a file that it edits, and macOS ._NAME beside one that it
	 * copies. */
	return suffix && !strcmp(suffix, SAVED_SUFFIX) && strncmp(name, ".#", 2) != 0 &&
	       strncmp(name, "._", 2) != 0;
}

static bool add_path(json_t *paths, const char *folder, const char *name)
{
	AUTO_BUFFER struct buffer path = { 0 };
	struct stat status;

	buffer_printf(&path, "%s/%s", folder, name);
	if (path.failed)
		return false;
	/* A pipe would keep its reader waiting. A broken link is listed, so that it is reported. */
	return (!stat(path.data, &status) && !S_ISREG(status.st_mode)) ||
	       !json_array_append_new(paths, json_string_nocheck(path.data));
}

json_t *saved_list(const char *folder, struct error *error)
{
	struct dirent **entries = NULL;
	const int count = scandir(folder, &entries, is_named_as_saved, alphasort);

	if (count < 0) {
		fail_errno(error, "cannot read the folder %s", folder);
		return NULL;
	}

	AUTO_JSON json_t *paths = json_array();
	bool whole = paths;
	for (int i = 0; i < count; i++) {
		whole = whole && add_path(paths, folder, entries[i]->d_name);
		free(entries[i]);
	}
	free((void *)entries);
	if (!whole)
		fail_memory(error);
	return whole ? TAKE(paths, NULL) : NULL;
}
