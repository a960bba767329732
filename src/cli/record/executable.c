#include "cli/record/executable.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/util.h"
#include "cli/elf_file.h"
#include "cli/paths.h"

static void note_symbol(void *context, const char *name, bool defined)
{
	struct executable *executable = context;

	if (defined) {
		executable->defines_malloc |= !strcmp(name, "malloc");
		return;
	}
	executable->calls_function_hooks |= !strcmp(name, "__cyg_profile_func_enter");
	executable->has_tracepoints |= !strncmp(name, "furrow_", strlen("furrow_")) ||
				       !strncmp(name, "lttng_ust_", strlen("lttng_ust_"));
}

/* `origin` is the folder of the executable. */
static bool folder_has_lttng(const char *folder, const char *origin)
{
	static const char *const tokens[] = { "$ORIGIN", "${ORIGIN}" };
	const char *start = "";
	char path[PATH_MAX];

	for (size_t i = 0; i < COUNT_OF(tokens); i++)
		if (!strncmp(folder, tokens[i], strlen(tokens[i]))) {
			start = origin;
			folder += strlen(tokens[i]);
		}
	return snprintf(path, PATH_MAX, "%s%s/liblttng-ust.so.1", start, folder) < PATH_MAX &&
	       !access(path, F_OK);
}

/* Cuts up `folders`. */
static bool rpath_has_lttng(char *folders, const char *path)
{
	AUTO_FREE char *origin = folders ? realpath(path, NULL) : NULL;

	if (!origin)
		return false;
	*strrchr(origin, '/') = '\0';
	while (folders)
		if (folder_has_lttng(strsep(&folders, ":"), origin))
			return true;
	return false;
}

struct executable executable_inspect(const char *command)
{
	__attribute__((cleanup(elf_file_free))) struct elf_file elf = { 0 };
	struct executable executable = { 0 };
	char path[PATH_MAX];
	struct stat status;
	struct error ignored;

	if (!path_find_program(command, path) || stat(path, &status) || !S_ISREG(status.st_mode))
		return executable;
	executable.changes_privileges =
		(status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()) ||
		(getuid() && getxattr(path, "security.capability", NULL, 0) > 0);

	AUTO_CLOSE int fd = elf_file_open(path, &ignored);
	if (fd < 0 || !elf_file_skim(&elf, fd, &ignored))
		return executable;
	executable.is_foreign = !elf_file_is_native(&elf);
	executable.is_static = !elf.has_interpreter;
	executable.uses_musl = elf.uses_musl;
	if (executable.is_foreign)
		return executable;
	executable.has_symbols = elf_file_symbols(&elf, fd, note_symbol, &executable);
	executable.pins_lttng = rpath_has_lttng(elf.rpath.data, path);
	return executable;
}
