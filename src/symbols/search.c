/* Finds the files of a module. None is used unless its build id or checksum is the right one. */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <zlib.h>

#include "base/util.h"
#include "symbols/module.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

enum {
	MAX_SCANNED_ENTRIES = 10000,
	MAX_SCANNED_DEPTH = 16,
};

struct search {
	struct symbols *symbols;
	const char *build_id;
	GElf_Word checksum; /* From .gnu_debuglink, for a module that has no build id. */
	char folder[PATH_MAX];
	const char *name;
	const char *link;
	struct symbols_file *best;
};

static bool matches(const struct search *search, const struct symbols_file *file)
{
	size_t size = 0;

	if (*search->build_id)
		return !strcmp(file->build_id, search->build_id);

	const char *bytes = search->link ? elf_rawfile(file->elf, &size) : NULL;
	return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->checksum;
}

static int worth(const struct symbols_file *file)
{
	return 4 * file->has_dwarf + 2 * file->has_table + !!file->elf;
}

/* True, here and below, if there is no need to look further. */
static __attribute__((format(printf, 2, 3))) bool try(struct search *search, const char *format,
						      ...)
{
	struct symbols_file file;
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	const int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length >= PATH_MAX || !symbols_file_open(&file, path))
		return false;
	if (matches(search, &file) && worth(&file) > worth(search->best)) {
		symbols_file_close(search->best);
		*search->best = file;
	} else {
		symbols_file_close(&file);
	}
	return search->best->has_dwarf;
}

static bool try_names(struct search *search, const char *root, const char *below)
{
	return (search->link && try(search, "%s/%s/%s", root, below, search->link)) ||
	       try(search, "%s/%s/%s.debug", root, below, search->name) ||
	       try(search, "%s/%s/%s", root, below, search->name);
}

static bool try_folder(struct search *search, const char *root)
{
	const char *id = search->build_id;

	return (strlen(id) > 2 && try(search, "%s/.build-id/%.2s/%s.debug", root, id, id + 2)) ||
	       try_names(search, root, search->folder) || try_names(search, root, ".");
}

static void scan(struct buffer *catalog, const char *folder, unsigned depth, unsigned *entries)
{
	AUTO_CLOSEDIR DIR *directory = depth < MAX_SCANNED_DEPTH ? opendir(folder) : NULL;
	const struct dirent *entry;

	while (directory && (entry = readdir(directory)) && ++*entries <= MAX_SCANNED_ENTRIES) {
		AUTO_BUFFER struct buffer path = { 0 };
		struct symbols_file file;

		buffer_printf(&path, "%s/%s", folder, entry->d_name);
		if (path.failed || *entry->d_name == '.')
			continue;
		if (symbols_file_open(&file, path.data)) {
			buffer_append(catalog, file.build_id, strlen(file.build_id) + 1);
			buffer_append(catalog, path.data, path.size + 1);
			symbols_file_close(&file);
		} else if (entry->d_type != DT_LNK) {
			scan(catalog, path.data, depth + 1, entries);
		}
	}
}

static const char *next_string(const struct buffer *list, const char *string)
{
	const size_t at = string ? (size_t)(string - list->data) + strlen(string) + 1 : 0;

	return at < list->size && !list->failed ? list->data + at : NULL;
}

/* A file in the user's folders may have any name. */
static bool try_catalog(struct search *search)
{
	struct symbols *symbols = search->symbols;

	if (!*search->build_id)
		return false;
	if (!TAKE(symbols->scanned, true))
		for (const char *root = NULL; (root = next_string(&symbols->folders, root));)
			scan(&symbols->catalog, root, 0, &(unsigned){ 0 });
	for (const char *id, *path = NULL; (id = next_string(&symbols->catalog, path));) {
		path = next_string(&symbols->catalog, id);
		if (!strcmp(id, search->build_id) && try(search, "%s", path))
			return true;
	}
	return false;
}

static bool try_everywhere(struct search *search)
{
	for (const char *root = NULL; (root = next_string(&search->symbols->folders, root));)
		if (try_folder(search, root))
			return true;
	return try_folder(search, SYSTEM_FOLDER) || try_names(search, search->folder, ".") ||
	       try_names(search, search->folder, ".debug") || try_catalog(search);
}

static void start_at(struct search *search, const char *path)
{
	if (!realpath(path, search->folder))
		snprintf(search->folder, sizeof(search->folder), "%s", path);

	char *slash = strrchr(search->folder, '/');
	if (slash) {
		*slash = '\0';
		search->name = slash + 1;
	} else {
		strcpy(search->folder, ".");
		search->name = path;
	}
}

/* As /proc calls it, and as the dynamic loader does. */
static bool is_vdso(const char *path)
{
	return !strcmp(path, SYMBOLS_VDSO) || !strcmp(path, "linux-vdso.so.1") ||
	       !strcmp(path, "linux-gate.so.1");
}

/* The kernel gives every process of one architecture the same. */
static bool open_own_vdso(struct symbols_file *file)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return false;

	const size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	void *copy = malloc(size);
	return copy && symbols_file_adopt(file, memcpy(copy, header, size), size);
}

static void open_image(struct symbols_module *module)
{
	struct symbols_file *image = &module->image;

	if (!(is_vdso(module->path) ? open_own_vdso(image)
				    : symbols_file_open(image, module->path))) {
		snprintf(module->problem, sizeof(module->problem),
			 "it cannot be read (%s), and no debug file was found",
			 errno == ENOEXEC ? "not an ELF file" : strerror(errno));
	} else if (*module->build_id && strcmp(image->build_id, module->build_id) != 0) {
		snprintf(module->problem, sizeof(module->problem),
			 "the file there has another build id (%s), and no debug file matches",
			 *image->build_id ? image->build_id : "none");
		symbols_file_close(image);
	}
}

void symbols_search(struct symbols_module *module)
{
	struct symbols_file *image = &module->image;

	if (TAKE(module->searched, true))
		return;
	if (!image->elf)
		open_image(module);
	if (image->has_dwarf)
		return;

	struct search search = { .symbols = module->symbols,
				 .build_id = image->elf ? image->build_id : module->build_id,
				 .best = &module->debug };
	start_at(&search, module->path);
	if (image->elf)
		search.link = dwelf_elf_gnu_debuglink(image->elf, &search.checksum);
	if (try_everywhere(&search))
		*module->problem = '\0';
	else if (image->elf || module->debug.elf)
		snprintf(module->problem, sizeof(module->problem),
			 "it %s, and no debug file matches",
			 image->has_table || module->debug.has_table ? "has no debug data"
								     : "is stripped");
}

bool symbols_search_shared(struct symbols_module *module, const char *from, const char *name,
			   const char *build_id)
{
	struct search search = { .symbols = module->symbols,
				 .build_id = build_id,
				 .best = &module->shared };

	start_at(&search, from);
	search.name = basename(name);
	if (!try(&search, "%s/%s", *name == '/' ? "" : search.folder, name))
		try_everywhere(&search);
	return module->shared.elf;
}
