#include "crash/linux/settings.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/rundir.h"
#include "base/util.h"
#include "crash/linux/module.h"

enum {
	DEFAULT_TIMEOUT_MS = 10 * 1000,
	MAX_TIMEOUT_MS = 3600 * 1000,
};

/* A crash may come while the other copy is being filled. */
static struct crash_settings copies[2];
static atomic_int current;

const struct crash_settings *crash_settings(void)
{
	return &copies[current];
}

/* Empty if this code is part of the program itself. */
static const char *own_path(void)
{
	struct dl_phdr_info module;

	return crash_module_find((uintptr_t)own_path, &module) ? module.dlpi_name : "";
}

static bool is_preloaded(const char *name)
{
	const char *list = getenv("LD_PRELOAD");

	return list && strstr(list, name);
}

bool crash_settings_preloaded(void)
{
	/* A copy that is linked into a program or another library waits for the call. */
	return strstr(basename(own_path()), "furrow-crash") && is_preloaded("libfurrow-crash.so");
}

/* The program may change its directory later. */
static bool make_absolute(char *result, size_t size, const char *path)
{
	char here[PATH_MAX] = "";
	const bool relative = *path && *path != '/';

	if (relative && !getcwd(here, sizeof(here)))
		return false;
	if ((size_t)snprintf(result, size, "%s%s%s", here, relative ? "/" : "", path) < size)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

/* A copy of the library in /tmp must not run what another user has put beside it. */
static bool find_relocated_helper(char helper[PATH_MAX])
{
	char library[PATH_MAX];
	struct stat ours, found;

	if (!realpath(own_path(), library) || stat(library, &ours))
		return false;
	*strrchr(library, '/') = '\0';
	return snprintf(helper, PATH_MAX, "%s/" HELPER_FROM_LIBDIR "/" CRASH_HELPER_NAME, library) <
		       PATH_MAX &&
	       !stat(helper, &found) && (!found.st_uid || found.st_uid == ours.st_uid);
}

static bool find_helper(char helper[PATH_MAX])
{
	const char *chosen = secure_getenv("FURROW_CRASH_HELPER");

	if (chosen && *chosen)
		return make_absolute(helper, PATH_MAX, chosen);
	return find_relocated_helper(helper) ||
	       make_absolute(helper, PATH_MAX, HELPER_DIR "/" CRASH_HELPER_NAME);
}

static uint64_t read_timeout_ms(void)
{
	const char *text = secure_getenv("FURROW_CRASH_TIMEOUT_MS");
	char *end;

	if (!text || !*text)
		return DEFAULT_TIMEOUT_MS;

	const long value = strtol(text, &end, 10);
	if (value > 0 && value <= MAX_TIMEOUT_MS && !end[strspn(end, " \t\r\n")])
		return (uint64_t)value;
	dprintf(STDERR_FILENO,
		"furrow: FURROW_CRASH_TIMEOUT_MS is not a number from 1 to %d; using %d\n",
		MAX_TIMEOUT_MS, DEFAULT_TIMEOUT_MS);
	return DEFAULT_TIMEOUT_MS;
}

static bool is_passed_on(const char *variable)
{
	static const char *const starts[] = { "FURROW_",
					      "HOME=", "LTTNG_HOME=", "PATH=", "TMPDIR=" };

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (!strncmp(variable, starts[i], strlen(starts[i])))
			return true;
	return false;
}

static void copy_environment(struct crash_settings *settings)
{
	size_t count = 0, used = 0;

	for (char **each = environ; each && *each; each++) {
		const size_t size = strlen(*each) + 1;

		if (is_passed_on(*each) && size <= sizeof(settings->strings) - used &&
		    count + 1 < COUNT_OF(settings->environment)) {
			settings->environment[count++] =
				memcpy(settings->strings + used, *each, size);
			used += size;
		}
	}
	settings->environment[count] = NULL;
}

bool crash_settings_load(const char *folder)
{
	struct crash_settings *next = &copies[!current];

	if (!folder)
		folder = secure_getenv("FURROW_CRASH_DIR");
	if (!make_absolute(next->folder, sizeof(next->folder), folder ? folder : "") ||
	    !find_helper(next->helper))
		return false;
	next->timeout_ns = read_timeout_ms() * NS_PER_MS;
	next->under_valgrind = is_preloaded("/vgpreload_core");
	next->under_record = secure_getenv(RUNDIR_RECORD_VARIABLE);
	copy_environment(next);
	current = !current;
	return true;
}
