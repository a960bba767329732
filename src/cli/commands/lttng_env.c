#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "cli/call.h"
#include "cli/document.h"
#include "config.h"

#define LTTNG_DIR LIBDIR "/furrow/lttng"

enum {
	IN_TREE, /* In LTTng's tree. */
	OWN,
	FOR_32_BITS, /* Only if it is installed. */
	FOLDER_KINDS
};

static const struct variable {
	const char *name;
	const char *folders[FOLDER_KINDS];
} variables[] = {
	{ "PATH", { LTTNG_DIR "/bin" } },
	{ "LD_LIBRARY_PATH", { LTTNG_DIR "/lib", LIBDIR, PREFIX "/lib32/furrow/lttng/lib" } },
	{ "LIBRARY_PATH", { LTTNG_DIR "/lib", LIBDIR } },
	{ "PKG_CONFIG_PATH", { LTTNG_DIR "/lib/pkgconfig", LIBDIR "/pkgconfig" } },
	{ "CPATH", { LTTNG_DIR "/include", INCLUDEDIR } },
	{ "CMAKE_PREFIX_PATH", { LTTNG_DIR, PREFIX } },
};

/* Where a folder of the installation is now: it has moved along with this program. */
static bool locate(const char *configured, char path[PATH_MAX], struct error *error)
{
	char ancestor[] = BINDIR;
	size_t length = strlen(ancestor);

	if (!realpath("/proc/self/exe", path))
		return fail_errno(error, "cannot read /proc/self/exe");

	char *end = strrchr(path, '/');
	while (strncmp(configured, ancestor, length) != 0 ||
	       (configured[length] && configured[length] != '/')) {
		const char *slash = memrchr(ancestor, '/', length);

		end = memrchr(path, '/', (size_t)(end - path));
		if (!slash || !end)
			return fail(error, "system", "this program is not part of an installation");
		length = (size_t)(slash - ancestor);
	}

	const int room = PATH_MAX - (int)(end - path);
	if (snprintf(end, (size_t)room, "%s", configured + length) >= room)
		return fail(error, "system", "the path of the installation is too long");
	return !strpbrk(path, ":;") ||
	       fail(error, "usage", "a search path cannot hold %s, because of its ':' or ';'",
		    path);
}

/* Our folders, and then what else the variable holds. */
static bool extend(const struct variable *variable, bool with_own, json_t *values,
		   struct error *error)
{
	char folders[FOLDER_KINDS][PATH_MAX];
	AUTO_BUFFER struct buffer value = { 0 };
	const char *rest = getenv(variable->name);
	size_t count = 0;

	for (int kind = 0; kind < FOLDER_KINDS; kind++) {
		if (!variable->folders[kind] || (kind == OWN && !with_own))
			continue;
		if (!locate(variable->folders[kind], folders[count], error))
			return false;
		if (kind == FOR_32_BITS && access(folders[count], F_OK))
			continue;
		buffer_printf(&value, "%s%s", count ? ":" : "", folders[count]);
		count++;
	}
	for (rest = rest && *rest ? rest : NULL; rest;) {
		const size_t length = strcspn(rest, ":");
		bool ours = false;

		for (size_t i = 0; i < count; i++)
			ours |= strlen(folders[i]) == length && !memcmp(folders[i], rest, length);
		if (!ours)
			buffer_printf(&value, ":%.*s", (int)length, rest);
		rest = rest[length] ? rest + length + 1 : NULL;
	}
	return (!value.failed &&
		!json_object_set_new(values, variable->name, json_string_nocheck(value.data))) ||
	       fail_memory(error);
}

static bool run(struct call *call, struct error *error)
{
	AUTO_JSON json_t *values = json_object();
	char programs[PATH_MAX], prefix[PATH_MAX];

	if (!locate(LTTNG_DIR "/bin", programs, error) || !locate(PREFIX, prefix, error))
		return false;
	if (access(programs, F_OK))
		return fail_errno(error, "cannot find %s, which is installed with furrow",
				  programs);

	/* The system's folders are searched anyway. Put first, they would hide the user's own. */
	const bool with_own = strcmp(prefix, "/usr") != 0;
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (!extend(&variables[i], with_own, values, error))
			return false;
	return call_present(call, json_pack("{sO}", "variables", values)) || fail_memory(error);
}

/* A shell reads this, so it is quoted for one, and not escaped as the terminal's lines are. */
static void show(const struct call *call, const json_t *result)
{
	const char *name;
	json_t *value;

	(void)call;
	if (document_is_open())
		return;
	json_object_foreach(json_object_get(result, "variables"), name, value) {
		printf("export %s='", name);
		for (const char *c = json_string_value(value); *c; c++)
			if (*c == '\'')
				fputs("'\\''", stdout);
			else
				putchar(*c);
		puts("';");
	}
}

const struct command lttng_env_command = {
	.name = "lttng-env",
	.summary = "Print the shell settings that put furrow in LTTng's place",
	.example = "lttng-env",
	.run = run,
	.show = show,
};
