#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/uio.h>

#include "base/util.h"
#include "tracer/statedump_image.h"

#define DEBUG_LINK_SECTION ".gnu_debuglink"

enum {
	MAX_SEGMENTS = 64,
	MAX_NOTES_SIZE = 1024,
	WINDOW_SIZE = 4096
};

/*
 * The file if it can be opened, since only it has the debug link. Otherwise the memory, through the
 * kernel. Neighbouring reads share a window, so that an image takes two or three system calls.
 */
struct reader {
	int fd;
	uintptr_t file_start;
	uint64_t window_offset;
	size_t window_size;
};

static ssize_t fill(const struct reader *reader, void *window, uint64_t offset)
{
	const struct iovec here = { window, WINDOW_SIZE };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct iovec there = { (void *)(reader->file_start + (uintptr_t)offset),
				     WINDOW_SIZE };

	if (reader->fd >= 0)
		return pread(reader->fd, window, WINDOW_SIZE, (off_t)offset);
	return process_vm_readv(gettid(), &here, 1, &there, 1, 0);
}

static bool read_at(struct reader *reader, uint64_t offset, void *out, size_t size)
{
	static char window[WINDOW_SIZE];
	const uint64_t skip = offset - reader->window_offset;

	if (skip > reader->window_size || size > reader->window_size - skip) {
		const ssize_t got = fill(reader, window, offset);

		reader->window_offset = offset;
		reader->window_size = (size_t)LARGER(got, 0);
		if (size > reader->window_size)
			return false;
	}
	memcpy(out, window + (offset - reader->window_offset), size);
	return true;
}

static void find_build_id(struct reader *reader, const ElfW(Phdr) * notes, struct image *image)
{
	const uint64_t alignment = notes->p_align == 8 ? 8 : 4;
	const uint64_t size = SMALLER(notes->p_filesz, MAX_NOTES_SIZE);
	struct {
		ElfW(Nhdr) header;
		char name[sizeof(ELF_NOTE_GNU)];
	} note;

	for (uint64_t at = 0; at + sizeof(note) <= size &&
			      read_at(reader, notes->p_offset + at, &note, sizeof(note));) {
		at = round_up(at + sizeof(note.header) + note.header.n_namesz, alignment);
		if (note.header.n_type == NT_GNU_BUILD_ID &&
		    !memcmp(note.name, ELF_NOTE_GNU, sizeof(note.name)) &&
		    note.header.n_descsz <= sizeof(image->build_id) &&
		    read_at(reader, notes->p_offset + at, image->build_id, note.header.n_descsz))
			image->build_id_size = note.header.n_descsz;
		at = round_up(at + note.header.n_descsz, alignment);
	}
}

/* The section holds a file name, padding, and a checksum. */
static void take_debug_link(struct reader *reader, const ElfW(Shdr) * section, struct image *image)
{
	const size_t name_size = section->sh_size - sizeof(image->debug_crc);

	if (!read_at(reader, section->sh_offset, image->debug_file, name_size) ||
	    image->debug_file[name_size - 1] ||
	    !read_at(reader, section->sh_offset + name_size, &image->debug_crc,
		     sizeof(image->debug_crc)))
		*image->debug_file = '\0';
}

static void find_debug_link(struct reader *reader, const ElfW(Ehdr) * header, struct image *image)
{
	ElfW(Shdr) names, section;
	char name[sizeof(DEBUG_LINK_SECTION)];

	/* The first read brings the whole table into the window. */
	if (!header->e_shnum || !read_at(reader, header->e_shoff, &section, sizeof(section)) ||
	    !read_at(reader, header->e_shoff + header->e_shstrndx * sizeof(names), &names,
		     sizeof(names)))
		return;
	for (size_t i = 0; i < header->e_shnum; i++) {
		if (!read_at(reader, header->e_shoff + i * sizeof(section), &section,
			     sizeof(section)))
			return;
		if (section.sh_type == SHT_PROGBITS && !section.sh_flags && section.sh_size >= 8 &&
		    section.sh_size <= sizeof(image->debug_file) + sizeof(image->debug_crc) &&
		    read_at(reader, names.sh_offset + section.sh_name, name, sizeof(name)) &&
		    !memcmp(name, DEBUG_LINK_SECTION, sizeof(name))) {
			take_debug_link(reader, &section, image);
			return;
		}
	}
}

static bool read_segments(struct reader *reader, const ElfW(Ehdr) * header,
			  const struct code_mapping *mapping, struct image *image)
{
	const uint64_t page = (uint64_t)getpagesize();
	uint64_t low = UINT64_MAX, high = 0, bias = 0;
	bool placed = false;
	ElfW(Phdr) segment;

	for (size_t i = 0; i < SMALLER(header->e_phnum, MAX_SEGMENTS); i++) {
		if (!read_at(reader, header->e_phoff + i * sizeof(segment), &segment,
			     sizeof(segment)))
			return false;
		if (segment.p_type == PT_NOTE && !image->build_id_size)
			find_build_id(reader, &segment, image);
		if (segment.p_type != PT_LOAD)
			continue;
		low = SMALLER(low, segment.p_vaddr);
		high = LARGER(high, segment.p_vaddr + segment.p_memsz);
		if (!placed && segment.p_flags & PF_X &&
		    mapping->offset >= round_down(segment.p_offset, page) &&
		    mapping->offset < segment.p_offset + segment.p_filesz) {
			bias = mapping->start -
			       (segment.p_vaddr + mapping->offset - segment.p_offset);
			placed = true;
		}
	}
	image->base = (uintptr_t)(bias + low);
	image->size = high - low;
	return placed;
}

bool image_read(const struct code_mapping *mapping, struct image *image)
{
	AUTO_CLOSE int fd = mapping->deleted ? -1
					     : open(mapping->path,
						    O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct reader reader = { .fd = fd, .file_start = mapping->file_start };
	ElfW(Ehdr) header;

	*image = (struct image){ .path = mapping->path };
	if (!read_at(&reader, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_phentsize != sizeof(ElfW(Phdr)) ||
	    !read_segments(&reader, &header, mapping, image))
		return false;
	image->is_pic = header.e_type == ET_DYN;
	if (fd >= 0)
		find_debug_link(&reader, &header, image);
	return true;
}
