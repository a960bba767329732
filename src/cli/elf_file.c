#include "cli/elf_file.h"

#include <elf.h>
#include <endian.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>

#include "base/util.h"

enum {
	MAX_SEGMENTS = 256,
	MAX_DYNAMIC_ENTRIES = 4096,
	MAX_STRING = 16384,
	LONGEST_MARK = 64,
};

#define MAX_SCANNED GIB
#define MAX_TABLE_SIZE (256 * MIB)

struct image {
	int fd;
	bool wide;
	bool with_traits;
	uint16_t count;
	Elf64_Phdr segments[MAX_SEGMENTS];
};

static bool read_at(int fd, void *data, size_t size, uint64_t offset)
{
	return offset <= INT64_MAX && pread(fd, data, size, (off_t)offset) == (ssize_t)size;
}

static bool read_segment(struct image *image, uint64_t table, unsigned index)
{
	Elf64_Phdr *segment = &image->segments[index];
	Elf32_Phdr narrow;

	if (image->wide)
		return read_at(image->fd, segment, sizeof(*segment),
			       table + index * sizeof(*segment));
	if (!read_at(image->fd, &narrow, sizeof(narrow), table + index * sizeof(narrow)))
		return false;
	*segment = (Elf64_Phdr){ .p_type = narrow.p_type,
				 .p_offset = narrow.p_offset,
				 .p_vaddr = narrow.p_vaddr,
				 .p_filesz = narrow.p_filesz };
	return true;
}

/* False at the end of the table, too. */
static bool read_dynamic(const struct image *image, const Elf64_Phdr *table, unsigned index,
			 Elf64_Dyn *entry)
{
	const size_t size = image->wide ? sizeof(*entry) : sizeof(Elf32_Dyn);
	Elf32_Dyn narrow;

	if (index >= SMALLER(table->p_filesz / size, MAX_DYNAMIC_ENTRIES) ||
	    !read_at(image->fd, image->wide ? (void *)entry : &narrow, size,
		     table->p_offset + index * size))
		return false;
	if (!image->wide)
		*entry = (Elf64_Dyn){ narrow.d_tag, { narrow.d_un.d_val } };
	return entry->d_tag != DT_NULL;
}

/* An address that is not in the file gives an offset that cannot be read. */
static uint64_t offset_of(const struct image *image, uint64_t address)
{
	for (unsigned i = 0; i < image->count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment->p_offset + (address - segment->p_vaddr);
	}
	return INT64_MAX;
}

static bool read_string(const struct image *image, uint64_t address, struct buffer *out)
{
	char text[MAX_STRING];
	const ssize_t size = pread(image->fd, text, sizeof(text), (off_t)offset_of(image, address));

	if (size <= 0 || !memchr(text, '\0', (size_t)size))
		return false;
	buffer_append(out, text, strlen(text) + 1);
	return !out->failed;
}

/*
 * Looks for a string, which outlasts `strip` as a symbol does not. The dot that ends a mark stands
 * for the terminator, so that this program does not match itself.
 */
static bool holds(int fd, uint64_t start, uint64_t size, const char *mark)
{
	const size_t length = strlen(mark);
	char part[65536], wanted[LONGEST_MARK] = "";

	memcpy(wanted, mark, length - 1);
	for (uint64_t at = 0; at < SMALLER(size, MAX_SCANNED); at += sizeof(part) - LONGEST_MARK) {
		const ssize_t count =
			pread(fd, part, SMALLER(sizeof(part), size - at), (off_t)(start + at));

		if (count <= 0)
			break;
		if (memmem(part, (size_t)count, wanted, length))
			return true;
	}
	return false;
}

static bool read_dependencies(struct elf_file *elf, const struct image *image,
			      const Elf64_Phdr *table)
{
	uint64_t strings = 0, size = 0;
	Elf64_Dyn entry;

	for (unsigned i = 0; read_dynamic(image, table, i, &entry); i++) {
		if (entry.d_tag == DT_STRTAB)
			strings = entry.d_un.d_ptr;
		if (entry.d_tag == DT_STRSZ)
			size = entry.d_un.d_val;
	}
	if (image->with_traits &&
	    holds(image->fd, offset_of(image, strings), size, "__cyg_profile_func_enter."))
		elf->traits |= ELF_CALLS_PROFILER;
	for (unsigned i = 0; read_dynamic(image, table, i, &entry); i++) {
		struct buffer *out = entry.d_tag == DT_NEEDED	 ? &elf->needed
				     : entry.d_tag == DT_RPATH	 ? &elf->rpath
				     : entry.d_tag == DT_RUNPATH ? &elf->runpath
								 : NULL;

		if (out &&
		    (out->size > MIB || !read_string(image, strings + entry.d_un.d_val, out)))
			return false;
	}
	return true;
}

static bool names_musl(const struct image *image, const Elf64_Phdr *interpreter)
{
	char path[MAX_STRING] = "";

	return pread(image->fd, path, sizeof(path) - 1, (off_t)interpreter->p_offset) > 0 &&
	       strstr(path, "ld-musl-");
}

static bool read_segments(struct elf_file *elf, struct image *image, uint64_t table)
{
	const uint64_t size = (uint64_t)elf->status.st_size;
	const Elf64_Phdr *dynamic = NULL;
	uint64_t loaded = 0;

	if (!image->count || image->count > MAX_SEGMENTS)
		return false;
	for (unsigned i = 0; i < image->count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (!read_segment(image, table, i))
			return false;
		elf->has_interpreter |= segment->p_type == PT_INTERP;
		elf->uses_musl |= segment->p_type == PT_INTERP && names_musl(image, segment);
		if (segment->p_type == PT_DYNAMIC)
			dynamic = segment;
		if (segment->p_type != PT_LOAD || !segment->p_filesz)
			continue;
		if (segment->p_offset > size || segment->p_filesz > size - segment->p_offset)
			return false;
		loaded = LARGER(loaded, segment->p_offset + segment->p_filesz);
	}
	if (image->with_traits && holds(image->fd, 0, loaded, "FURROW_THREAD.") &&
	    holds(image->fd, 0, loaded, "FURROW_RECORD."))
		elf->traits |= ELF_HOLDS_FURROW;
	if (image->with_traits && holds(image->fd, 0, loaded, "liblttng-ust-tracepoint.so.1."))
		elf->traits |= ELF_OPENS_LTTNG;
	return !dynamic || read_dependencies(elf, image, dynamic);
}

int elf_file_open(const char *path, struct error *error)
{
	struct stat status;

	/* Merely opening a device can have an effect. */
	if (!stat(path, &status) && !S_ISREG(status.st_mode)) {
		fail(error, "usage", "%s is not a regular file", path);
		return -1;
	}

	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		fail_errno(error, "cannot read %s", path);
	return fd;
}

static bool read_file(struct elf_file *elf, int fd, bool with_traits, struct error *error)
{
	union {
		Elf64_Ehdr wide;
		Elf32_Ehdr narrow;
	} header = { 0 };
	const unsigned char *ident = header.wide.e_ident;
	struct image image = { .fd = fd, .with_traits = with_traits };

	if (fstat(fd, &elf->status) || pread(fd, &header, sizeof(header), 0) < 0)
		return fail_errno(error, "cannot be read");
	if (memcmp(ident, ELFMAG, SELFMAG) != 0)
		return fail(error, "usage", "is neither an ELF program nor a script");
	if (ident[EI_DATA] != (BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB))
		return fail(error, "usage",
			    "is damaged, or is for a machine of another byte order");
	if (header.wide.e_type != ET_EXEC && header.wide.e_type != ET_DYN)
		return fail(error, "usage", "is an ELF file, but neither a program nor a library");
	elf->wide = image.wide = ident[EI_CLASS] == ELFCLASS64;
	elf->machine = header.wide.e_machine;
	image.count = image.wide ? header.wide.e_phnum : header.narrow.e_phnum;
	return read_segments(elf, &image,
			     image.wide ? header.wide.e_phoff : header.narrow.e_phoff) ||
	       fail(error, "usage", "is a damaged or truncated ELF file");
}

bool elf_file_read(struct elf_file *elf, int fd, struct error *error)
{
	return read_file(elf, fd, true, error);
}

bool elf_file_skim(struct elf_file *elf, int fd, struct error *error)
{
	return read_file(elf, fd, false, error);
}

bool elf_file_is_native(const struct elf_file *elf)
{
	return elf->wide == (sizeof(void *) == 8);
}

/* With a terminator after it. Null if it is not all there. */
static void *load(const struct elf_file *elf, int fd, uint64_t offset, uint64_t size)
{
	AUTO_FREE char *data = size <= SMALLER((uint64_t)elf->status.st_size, MAX_TABLE_SIZE)
				       ? calloc(size + 1, 1)
				       : NULL;

	return data && read_at(fd, data, size, offset) ? TAKE(data, NULL) : NULL;
}

static bool visit_table(const struct elf_file *elf, int fd, const ElfW(Shdr) * table,
			const ElfW(Shdr) * strings, elf_file_visitor *visit, void *context)
{
	AUTO_FREE ElfW(Sym) *symbols = load(elf, fd, table->sh_offset, table->sh_size);
	AUTO_FREE char *names = load(elf, fd, strings->sh_offset, strings->sh_size);

	if (!symbols || !names)
		return false;
	for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++)
		visit(context, names + SMALLER(symbols[i].st_name, strings->sh_size),
		      symbols[i].st_shndx != SHN_UNDEF);
	return true;
}

/* Only a section header says how many symbols there are. */
bool elf_file_symbols(const struct elf_file *elf, int fd, elf_file_visitor *visit, void *context)
{
	ElfW(Ehdr) header;

	if (!elf_file_is_native(elf) || !read_at(fd, &header, sizeof(header), 0))
		return false;

	AUTO_FREE ElfW(Shdr) *sections =
		load(elf, fd, header.e_shoff, header.e_shnum * sizeof(*sections));
	for (size_t i = 0; sections && i < header.e_shnum; i++)
		if (sections[i].sh_type == SHT_DYNSYM && sections[i].sh_link < header.e_shnum)
			return visit_table(elf, fd, &sections[i], &sections[sections[i].sh_link],
					   visit, context);
	return false;
}

void elf_file_free(struct elf_file *elf)
{
	buffer_free(&elf->needed);
	buffer_free(&elf->rpath);
	buffer_free(&elf->runpath);
}
