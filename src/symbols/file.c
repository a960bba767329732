/* Opens ELF files. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "symbols/module.h"

void symbols_spell_id(char text[SYMBOLS_ID_SIZE], const void *id, ssize_t size)
{
	*text = '\0';
	for (ssize_t i = 0; i < size && size <= SYMBOLS_MAX_ID; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const unsigned char *)id)[i]);
}

/* "info" for .debug_info, and empty for a section that holds no DWARF. */
static const char *dwarf_part(Elf *elf, const GElf_Shdr *header)
{
	size_t strings;

	if (header->sh_type == SHT_NOBITS || elf_getshdrstrndx(elf, &strings))
		return "";

	const char *name = elf_strptr(elf, strings, header->sh_name) ?: "";
	if (strncmp(name, ".debug_", strlen(".debug_")) != 0 &&
	    strncmp(name, ".zdebug_", strlen(".zdebug_")) != 0)
		return "";
	return strchr(name, '_') + 1;
}

static bool examine(struct symbols_file *file)
{
	const void *id = NULL;
	GElf_Shdr header;

	if (elf_kind(file->elf) != ELF_K_ELF) {
		symbols_file_close(file);
		return false;
	}

	const ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
	symbols_spell_id(file->build_id, id, size);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header);) {
		file->has_table |= header.sh_type == SHT_SYMTAB;
		file->has_dwarf |= !strcmp(dwarf_part(file->elf, &header), "info");
	}
	return true;
}

bool symbols_file_open(struct symbols_file *file, const char *path)
{
	struct stat status;

	*file = (struct symbols_file){ 0 };
	/* Merely opening a device can have an effect. */
	if (stat(path, &status))
		return false;
	if (S_ISREG(status.st_mode)) {
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

		if (fd < 0)
			return false;
		file->path = strdup(path);
		file->elf = file->path ? elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL) : NULL;
		elf_cntl(file->elf, ELF_C_FDDONE);
	}
	if (examine(file))
		return true;
	errno = ENOEXEC;
	return false;
}

bool symbols_file_adopt(struct symbols_file *file, void *copy, size_t size)
{
	*file = (struct symbols_file){ .copy = copy, .elf = elf_memory(copy, size) };
	return examine(file);
}

void symbols_file_close(struct symbols_file *file)
{
	elf_end(file->elf);
	free(file->path);
	free(file->copy);
	*file = (struct symbols_file){ 0 };
}

Dwarf *symbols_file_dwarf(struct symbols_file *file)
{
	static const char *const unused[] = { "aranges", "loc",	     "loclists", "macinfo",
					      "macro",	 "pubnames", "pubtypes" };
	GElf_Shdr header;

	/* libdw inflates every section that it knows at once, so hide those that are never read. */
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header);)
		for (size_t i = 0; i < COUNT_OF(unused); i++)
			if (!strcmp(dwarf_part(file->elf, &header), unused[i])) {
				header.sh_type = SHT_NOBITS;
				gelf_update_shdr(section, &header);
			}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}
