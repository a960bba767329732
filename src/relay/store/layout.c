#include "relay/store/layout.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/os.h"
#include "base/util.h"

#define DATE_PATTERN "?*-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9]"
#define DATE_SIZE sizeof("-20260101-120000")

static bool check_name(const char *name, size_t size, const char *what, struct error *error)
{
	if (!memchr(name, '\0', size))
		return fail(error, "protocol", "%s is too long", what);
	if (!tree_check_path(name, what, error))
		return false;
	return !strchr(name, '/') || fail(error, "protocol", "%s has a slash: %s", what, name);
}

bool layout_check(const struct session_identity *identity, struct error *error)
{
	if (!check_name(identity->hostname, sizeof(identity->hostname), "the host's name", error) ||
	    !check_name(identity->name, sizeof(identity->name), "the session's name", error))
		return false;
	if (identity->hostname[0] == '.')
		return fail(error, "protocol", "the host's name starts with a dot");
	if (!memchr(identity->base_path, '\0', sizeof(identity->base_path)))
		return fail(error, "protocol", "the URL's path is too long");
	if (*identity->base_path && !tree_check_path(identity->base_path, "the URL's path", error))
		return false;
	return (*identity->base_path && !*identity->folder) ||
	       check_name(identity->folder, sizeof(identity->folder), "the session's folder",
			  error);
}

static void path_by_host(const struct session_identity *identity, char path[TREE_FOLDER_SIZE])
{
	snprintf(path, TREE_FOLDER_SIZE, "%s/%s", identity->hostname,
		 *identity->base_path ? identity->base_path : identity->folder);
}

static void path_by_session(const struct session_identity *identity, char path[TREE_FOLDER_SIZE])
{
	const char *name = identity->name;
	size_t name_size = strlen(name);
	char date[DATE_SIZE] = "";

	/* An automatic name has the date in it, and LTTng groups those sessions under "auto". */
	if (!fnmatch(DATE_PATTERN, identity->folder, 0)) {
		const size_t stem = strlen(identity->folder) - (DATE_SIZE - 1);

		memcpy(date, identity->folder + stem, DATE_SIZE);
		if (!strcmp(name, identity->folder) && *name != '.')
			name_size = stem;
	} else {
		const time_t now = time(NULL);
		struct tm local;

		if (localtime_r(&now, &local))
			strftime(date, sizeof(date), "-%Y%m%d-%H%M%S", &local);
	}
	snprintf(path, TREE_FOLDER_SIZE, "%.*s/%s%s%s%s", (int)name_size, name, identity->hostname,
		 date, *identity->base_path ? "/" : "", identity->base_path);
}

/* Whether sessions may go below this, which exists. */
static bool is_shared_folder(int parent, const char *name)
{
	AUTO_CLOSE int folder = os_open_directory(parent, name);

	/* If the cause is another, making the session's folder reports it. */
	if (folder < 0)
		return errno != ENOTDIR && errno != ELOOP;
	return !tree_has(folder, SESSION_MARK) && !tree_has(folder, "metadata");
}

bool layout_choose(int output, const struct session_identity *identity, bool group_by_session,
		   layout_reserved *reserved, void *context, char folder[TREE_FOLDER_SIZE],
		   struct error *error)
{
	char wanted[TREE_FOLDER_SIZE];

	(group_by_session ? path_by_session : path_by_host)(identity, wanted);
	*folder = '\0';
	for (char *rest = wanted; rest;) {
		AUTO_CLOSE int parent = tree_open(output, folder, false);
		const char *part = strsep(&rest, "/");
		const size_t size = strlen(folder);
		char name[256];

		if (parent < 0 && errno != ENOENT)
			return fail_errno(error, "cannot open the relay's folder %s", folder);
		/* Readers would take a folder that has "metadata" in it for a trace. */
		for (unsigned number = !strcmp(part, "metadata");; number++) {
			if (number == TREE_MAX_NEIGHBOURS)
				return fail(error, "limit",
					    "the relay has too many folders named %s", part);
			tree_neighbour(part, number, name);
			snprintf(folder + size, TREE_FOLDER_SIZE - size, "%s%s", size ? "/" : "",
				 name);
			if ((parent < 0 || !tree_has(parent, name) ||
			     (rest && is_shared_folder(parent, name))) &&
			    !reserved(context, folder, !rest))
				break;
		}
	}
	return true;
}
