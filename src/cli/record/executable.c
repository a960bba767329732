#include "cli/record/executable.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/util.h"

#define MAX_TABLE_SIZE (256 * MIB)

bool executable_locate(const char *command, char path[PATH_MAX])
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";
	struct stat status;

	if (strchr(command, '/'))
		return snprintf(path, PATH_MAX, "%s", command) < PATH_MAX;
	for (const char *end;; folder = end + 1) {
		end = strchrnul(folder, ':');
		if (snprintf(path, PATH_MAX, "%.*s%s%s", (int)(end - folder), folder,
			     end == folder ? "" : "/", command) < PATH_MAX &&
		    !access(path, X_OK) && !stat(path, &status) && S_ISREG(status.st_mode))
			return true;
		if (!*end)
			return false;
	}
}

/* With a terminator after it. Null if it is not all there. */
static void *load(int fd, uint64_t offset, uint64_t size)
{
	AUTO_FREE char *data = size <= MAX_TABLE_SIZE ? calloc(size + 1, 1) : NULL;

	if (!data || pread(fd, data, size, (off_t)offset) != (ssize_t)size)
		return NULL;
	return TAKE(data, NULL);
}

static void read_symbols(int fd, const ElfW(Shdr) * table, const ElfW(Shdr) * strings,
			 struct executable *executable)
{
	AUTO_FREE ElfW(Sym) *symbols = load(fd, table->sh_offset, table->sh_size);
	AUTO_FREE char *names = load(fd, strings->sh_offset, strings->sh_size);

	if (!symbols || !names)
		return;
	executable->has_symbols = true;
	for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++) {
		const char *name = names + SMALLER(symbols[i].st_name, strings->sh_size);

		if (symbols[i].st_shndx != SHN_UNDEF) {
			executable->defines_malloc |= !strcmp(name, "malloc");
			continue;
		}
		executable->calls_function_hooks |= !strcmp(name, "__cyg_profile_func_enter");
		executable->has_tracepoints |= !strncmp(name, "furrow_", strlen("furrow_")) ||
					       !strncmp(name, "lttng_ust_", strlen("lttng_ust_"));
	}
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

static bool rpath_has_lttng(int fd, const ElfW(Shdr) * table, const ElfW(Shdr) * strings,
			    const char *path)
{
	AUTO_FREE ElfW(Dyn) *entries = load(fd, table->sh_offset, table->sh_size);
	AUTO_FREE char *names = load(fd, strings->sh_offset, strings->sh_size);
	AUTO_FREE char *origin = realpath(path, NULL);
	char *folders = NULL;

	if (!entries || !names || !origin)
		return false;
	*strrchr(origin, '/') = '\0';
	for (size_t i = 0; i < table->sh_size / sizeof(*entries); i++)
		if (entries[i].d_tag == DT_RPATH)
			folders = names + SMALLER(entries[i].d_un.d_val, strings->sh_size);
	while (folders)
		if (folder_has_lttng(strsep(&folders, ":"), origin))
			return true;
	return false;
}

static void read_elf(int fd, const ElfW(Ehdr) * header, const char *path,
		     struct executable *executable)
{
	AUTO_FREE ElfW(Phdr) *segments =
		load(fd, header->e_phoff, header->e_phnum * sizeof(*segments));
	AUTO_FREE ElfW(Shdr) *sections =
		load(fd, header->e_shoff, header->e_shnum * sizeof(*sections));

	executable->is_static = segments != NULL;
	for (size_t i = 0; segments && i < header->e_phnum; i++)
		if (segments[i].p_type == PT_INTERP)
			executable->is_static = false;
	for (size_t i = 0; sections && i < header->e_shnum; i++) {
		if (sections[i].sh_link >= header->e_shnum)
			continue;

		const ElfW(Shdr) *strings = &sections[sections[i].sh_link];
		if (sections[i].sh_type == SHT_DYNSYM)
			read_symbols(fd, &sections[i], strings, executable);
		else if (sections[i].sh_type == SHT_DYNAMIC)
			executable->pins_lttng = rpath_has_lttng(fd, &sections[i], strings, path);
	}
}

struct executable executable_inspect(const char *command)
{
	struct executable executable = { 0 };
	char path[PATH_MAX];
	struct stat status;
	ElfW(Ehdr) header;

	if (!executable_locate(command, path) || stat(path, &status) || !S_ISREG(status.st_mode))
		return executable;
	executable.changes_privileges =
		(status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()) ||
		(getuid() && getxattr(path, "security.capability", NULL, 0) > 0);

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return executable;
	executable.is_foreign =
		header.e_ident[EI_CLASS] != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32);
	if (!executable.is_foreign)
		read_elf(fd, &header, path, &executable);
	return executable;
}
