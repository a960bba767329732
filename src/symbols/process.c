/*
 * The modules of a live process. Their headers and build ids are read from its memory, because the
 * file at a module's path may be gone, or be another by now.
 */
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/util.h"
#include "symbols/module.h"

#define DELETED " (deleted)"
#define MAX_COPY (512 * MIB)

enum {
	MAX_SEGMENTS = 64,
	MAX_NOTES = 4096,
};

/* Executable memory. */
struct mapping {
	struct symbols_range range;
	uint64_t file_offset;
	uint64_t inode;
	uint64_t header; /* Where the start of the file is mapped. Zero if there is no file. */
	const char *path;
	bool examined;
	struct symbols_module *module;
	uint64_t bias;
};

struct symbols_process {
	struct symbols *symbols;
	pid_t pid;
	struct buffer mappings;
};

struct headers {
	ElfW(Ehdr) file;
	ElfW(Phdr) segments[MAX_SEGMENTS];
};

ssize_t symbols_read_memory(const struct symbols_process *process, uint64_t address, void *data,
			    size_t size)
{
	return process_vm_readv(process->pid, &(struct iovec){ data, size }, 1,
				&(struct iovec){ (void *)(uintptr_t)address, size }, 1, 0);
}

static bool read_all(const struct symbols_process *process, uint64_t address, void *data,
		     size_t size)
{
	return symbols_read_memory(process, address, data, size) == (ssize_t)size;
}

static void clean_path(char *path)
{
	const size_t length = strcspn(path, "\n"), mark = strlen(DELETED);

	path[length] = '\0';
	if (length > mark && !strcmp(path + length - mark, DELETED) && access(path, F_OK))
		path[length - mark] = '\0';
	for (char *at = path; (at = strstr(at, "\\012"));) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
}

static bool read_mappings(struct symbols_process *process, FILE *maps)
{
	AUTO_FREE char *line = NULL;
	struct mapping first = { 0 };
	size_t capacity = 0;

	while (getline(&line, &capacity, maps) > 0) {
		struct mapping mapping = { 0 };
		char *at;

		mapping.range.start = strtoull(line, &at, 16);
		mapping.range.end = strtoull(at + 1, &at, 16);

		const char *modes = at + 1;
		mapping.file_offset = strtoull(at + strlen(" rwxp"), &at, 16);
		mapping.inode = strtoull(strchrnul(at + 1, ' '), &at, 10);
		at += strspn(at, " ");
		if (!mapping.file_offset && (mapping.inode || !strcmp(at, SYMBOLS_VDSO "\n")))
			first = mapping;
		if (modes[2] != 'x')
			continue;
		if (mapping.inode ? mapping.inode == first.inode
				  : mapping.range.start == first.range.start)
			mapping.header = first.range.start;
		clean_path(at);
		mapping.path = symbols_keep(process->symbols, strdup(at));
		if (!mapping.path)
			return false;
		buffer_append(&process->mappings, &mapping, sizeof(mapping));
	}
	return !process->mappings.failed;
}

struct symbols_process *symbols_process_open(struct symbols *symbols, pid_t pid,
					     struct error *error)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);

	FILE *maps = fopen(path, "re");
	if (!maps) {
		fail_errno(error, "cannot read %s", path);
		return NULL;
	}

	struct symbols_process *process = calloc(1, sizeof(*process));
	if (process)
		*process = (struct symbols_process){ .symbols = symbols, .pid = pid };
	if (!process || !read_mappings(process, maps)) {
		symbols_process_close(TAKE(process, NULL));
		fail_memory(error);
	}
	fclose(maps);
	return process;
}

void symbols_process_close(struct symbols_process *process)
{
	if (process)
		buffer_free(&process->mappings);
	free(process);
}

/* Of a 32-bit object. The ELF header gets its number of segments only. */
static bool widen_headers(const struct symbols_process *process, uint64_t address,
			  struct headers *headers)
{
	Elf32_Phdr segments[MAX_SEGMENTS];
	Elf32_Ehdr file;

	if (!read_all(process, address, &file, sizeof(file)) || file.e_phnum > MAX_SEGMENTS ||
	    !read_all(process, address + file.e_phoff, segments, file.e_phnum * sizeof(*segments)))
		return false;
	headers->file.e_phnum = file.e_phnum;
	for (unsigned i = 0; i < file.e_phnum; i++)
		headers->segments[i] = (ElfW(Phdr)){ .p_type = segments[i].p_type,
						     .p_flags = segments[i].p_flags,
						     .p_offset = segments[i].p_offset,
						     .p_vaddr = segments[i].p_vaddr,
						     .p_filesz = segments[i].p_filesz,
						     .p_align = segments[i].p_align };
	return true;
}

static bool is_narrow(const struct headers *headers)
{
	return sizeof(void *) == 8 && headers->file.e_ident[EI_CLASS] == ELFCLASS32;
}

static bool read_headers(const struct symbols_process *process, uint64_t address,
			 struct headers *headers)
{
	ElfW(Ehdr) *file = &headers->file;

	if (!address || !read_all(process, address, file, sizeof(*file)) ||
	    memcmp(file->e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	if (is_narrow(headers))
		return widen_headers(process, address, headers);
	return file->e_phentsize == sizeof(ElfW(Phdr)) && file->e_phnum <= MAX_SEGMENTS &&
	       read_all(process, address + file->e_phoff, headers->segments,
			file->e_phnum * sizeof(ElfW(Phdr)));
}

static bool find_bias(struct mapping *mapping, const struct headers *headers)
{
	const uint64_t size = mapping->range.end - mapping->range.start;

	for (unsigned i = 0; i < headers->file.e_phnum; i++) {
		const ElfW(Phdr) *segment = &headers->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    segment->p_offset < mapping->file_offset + size &&
		    mapping->file_offset < segment->p_offset + segment->p_filesz) {
			mapping->bias = mapping->range.start - mapping->file_offset +
					segment->p_offset - segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static void read_build_id(const struct symbols_process *process, uint64_t bias,
			  const ElfW(Phdr) * segment, char build_id[SYMBOLS_ID_SIZE])
{
	const uint64_t size = SMALLER(segment->p_filesz, MAX_NOTES);
	const uint64_t unit = segment->p_align == 8 ? 8 : 4;
	char notes[MAX_NOTES];
	ElfW(Nhdr) note;

	if (!read_all(process, bias + segment->p_vaddr, notes, size))
		return;
	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		memcpy(&note, notes + at, sizeof(note));

		const uint64_t name = at + sizeof(note), id = round_up(name + note.n_namesz, unit);
		if (id + note.n_descsz <= size && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)))
			symbols_spell_id(build_id, notes + id, (ssize_t)note.n_descsz);
		at = round_up(id + note.n_descsz, unit);
	}
}

static bool open_if_loaded(const struct mapping *mapping, const char *path)
{
	struct symbols_module *module = mapping->module;
	struct stat status;

	if (!*module->build_id && (stat(path, &status) || status.st_ino != mapping->inode))
		return false;
	if (symbols_file_open(&module->image, path) &&
	    strcmp(module->image.build_id, module->build_id) != 0)
		symbols_file_close(&module->image);
	return module->image.elf;
}

/* What is loaded has no symbol table, but it is enough to unwind by. */
static void copy_image(const struct symbols_process *process, const struct mapping *mapping,
		       struct headers *headers)
{
	uint64_t size = sizeof(headers->file);

	for (unsigned i = 0; i < headers->file.e_phnum; i++) {
		const ElfW(Phdr) *segment = &headers->segments[i];

		if (segment->p_offset > MAX_COPY || segment->p_filesz > MAX_COPY)
			return;
		size = LARGER(size, segment->p_offset + segment->p_filesz);
	}

	char *copy = calloc(size, 1);
	if (!copy)
		return;
	for (unsigned i = 0; i < headers->file.e_phnum; i++) {
		const ElfW(Phdr) *segment = &headers->segments[i];

		if (segment->p_type == PT_LOAD)
			read_all(process, mapping->bias + segment->p_vaddr,
				 copy + segment->p_offset, segment->p_filesz);
	}
	headers->file.e_shoff = headers->file.e_shnum = headers->file.e_shstrndx = 0;
	memcpy(copy, &headers->file, sizeof(headers->file));
	symbols_file_adopt(&mapping->module->image, copy, size);
}

static void open_image(const struct symbols_process *process, const struct mapping *mapping,
		       struct headers *headers)
{
	char rooted[PATH_MAX + 32], program[32], mapped[80];

	if (!mapping->inode) {
		/* The vdso, which is this process's too. */
		symbols_search(mapping->module);
		return;
	}
	snprintf(rooted, sizeof(rooted), "/proc/%d/root%s", process->pid, mapping->path);
	snprintf(program, sizeof(program), "/proc/%d/exe", process->pid);
	snprintf(mapped, sizeof(mapped), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->pid,
		 mapping->range.start, mapping->range.end);
	if (!open_if_loaded(mapping, mapping->path) && !open_if_loaded(mapping, rooted) &&
	    !open_if_loaded(mapping, program) && !open_if_loaded(mapping, mapped) &&
	    !is_narrow(headers))
		copy_image(process, mapping, headers);
}

static void examine(const struct symbols_process *process, struct mapping *mapping)
{
	char build_id[SYMBOLS_ID_SIZE] = "";
	struct headers headers;

	if (!read_headers(process, mapping->header, &headers) || !find_bias(mapping, &headers))
		return;
	for (unsigned i = 0; i < headers.file.e_phnum; i++)
		if (headers.segments[i].p_type == PT_NOTE)
			read_build_id(process, mapping->bias, &headers.segments[i], build_id);
	/* A path alone does not say which file it was, so such a module is not shared. */
	mapping->module = (*build_id ? symbols_module : symbols_add_module)(
		process->symbols, mapping->path, build_id);
	if (mapping->module && !mapping->module->image.elf)
		open_image(process, mapping, &headers);
}

struct symbols_module *symbols_locate(struct symbols_process *process, uint64_t address,
				      uint64_t *offset)
{
	struct mapping *mapping = symbols_find_range(&process->mappings, sizeof(*mapping), address);

	*offset = address;
	if (!mapping)
		return NULL;
	if (!TAKE(mapping->examined, true))
		examine(process, mapping);
	*offset -= mapping->bias;
	return mapping->module;
}

bool symbols_is_code(const struct symbols_process *process, uint64_t address)
{
	return symbols_find_range(&process->mappings, sizeof(struct mapping), address);
}
