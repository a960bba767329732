#include "cli/paths.h"

#include <ctype.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/rundir.h"
#include "base/util.h"
#include "control/network.h"

static bool append_components(char path[PATH_MAX], const char *text, struct error *error)
{
	for (const char *part = text; *(part += strspn(part, "/"));) {
		const size_t size = strcspn(part, "/"), length = strlen(path);

		if (length + size + 2 > PATH_MAX)
			return fail(error, "usage", "the path is over %d bytes", PATH_MAX - 1);
		if (size != 1 || *part != '.')
			snprintf(path + length, PATH_MAX - length, "%s%.*s", length > 1 ? "/" : "",
				 (int)size, part);

		/* Only the file system knows where ".." leads, because of links. */
		AUTO_FREE char *real =
			size == 2 && !strncmp(part, "..", 2) ? realpath(path, NULL) : NULL;
		if (real)
			snprintf(path, PATH_MAX, "%s", real);
		part += size;
	}
	return true;
}

static bool resolve(const char *text, char path[PATH_MAX], struct error *error)
{
	snprintf(path, PATH_MAX, "/");
	if (*text != '/' && !getcwd(path, PATH_MAX))
		return fail_errno(error, "cannot find the working directory");
	return append_components(path, text, error);
}

/* The home that a leading ~ or ~USER stands for, as in a shell. Null if there is none. */
static const char *home_of(const char *text)
{
	const size_t length = strcspn(text, "/");
	char name[LOGIN_NAME_MAX];

	if (*text != '~' || length > sizeof(name))
		return NULL;
	if (length == 1)
		return getenv("HOME");
	snprintf(name, sizeof(name), "%.*s", (int)length - 1, text + 1);

	const struct passwd *user = getpwnam(name);
	return user ? user->pw_dir : NULL;
}

bool path_absolute(const char *text, char path[PATH_MAX], struct error *error)
{
	size_t scheme = 0;

	while (isalnum((unsigned char)text[scheme]))
		scheme++;
	if (!strncasecmp(text, "file://localhost/", strlen("file://localhost/")))
		text += strlen("file://localhost");
	else if (!strncasecmp(text, "file://", strlen("file://")))
		text += strlen("file://");
	else if (scheme && !strncmp(text + scheme, "://", 3))
		return fail(error, "usage", "%.200s is not a local path%s", text,
			    network_is_url(text) ? "" : ", nor a net:// or tcp:// URL");

	const char *home = home_of(text);
	if (home && *home)
		return resolve(home, path, error) &&
		       append_components(path, strchrnul(text, '/'), error);
	return resolve(text, path, error);
}

const char *path_expand_home(const char *text, char room[PATH_MAX], struct error *error)
{
	if (*text != '~')
		return text;
	return path_absolute(text, room, error) ? room : NULL;
}

struct stamp stamp_now(void)
{
	struct stamp stamp = { "" };
	struct timespec now;
	struct tm local;

	clock_gettime(CLOCK_REALTIME, &now);
	if (localtime_r(&now.tv_sec, &local))
		strftime(stamp.text, sizeof(stamp.text), "%Y%m%d-%H%M%S", &local);
	return stamp;
}

bool path_default_output(const char *name, const struct stamp *stamp, char path[PATH_MAX],
			 struct error *error)
{
	char leaf[NAME_MAX + 1];
	struct stat status;

	if (!*rundir_home())
		return fail(error, "usage", "neither LTTNG_HOME nor HOME is set; give --output");
	for (unsigned attempt = 1;; attempt++) {
		const int length = snprintf(leaf, sizeof(leaf), "%s-%s", name, stamp->text);

		if (length < 0 || (size_t)length + sizeof("-4294967295") > sizeof(leaf))
			return fail(error, "usage",
				    "the name is too long for a folder; give --output");
		if (attempt > 1)
			snprintf(leaf + length, sizeof(leaf) - (size_t)length, "-%u", attempt);
		if (!resolve(rundir_home(), path, error) ||
		    !append_components(path, "lttng-traces", error) ||
		    !append_components(path, leaf, error))
			return false;
		if (lstat(path, &status))
			return true;
	}
}

bool path_find_program(const char *name, char path[PATH_MAX])
{
	const char *folders = getenv("PATH");
	struct stat status;

	if (strchr(name, '/'))
		return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;
	for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
		const int length = (int)strcspn(at, ":");

		if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, at, length ? "" : ".", name) <
			    PATH_MAX &&
		    !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
			return true;
		at += length;
		if (!*at)
			return false;
	}
}
