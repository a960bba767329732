#include "crash/linux/module.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/util.h"

// NOLINTBEGIN(performance-no-int-to-ptr): ELF has addresses as numbers

enum {
	MAX_MODULES = 65536 /* A damaged list may be a loop. */
};

struct search {
	uintptr_t address;
	struct dl_phdr_info *module;
};

const ElfW(Phdr) * crash_module_segment(const struct dl_phdr_info *module, uintptr_t address)
{
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *part = &module->dlpi_phdr[i];

		if (part->p_type == PT_LOAD &&
		    address - module->dlpi_addr - part->p_vaddr < part->p_memsz)
			return part;
	}
	return NULL;
}

static int visit(struct dl_phdr_info *module, size_t size, void *data)
{
	const struct search *search = data;

	memcpy(search->module, module, SMALLER(size, sizeof(*module)));
	return crash_module_segment(module, search->address) != NULL;
}

bool crash_module_find(uintptr_t address, struct dl_phdr_info *module)
{
	return dl_iterate_phdr(visit, &(struct search){ address, module });
}

static int has_name(struct dl_phdr_info *module, size_t size, void *start)
{
	(void)size;
	return !strncmp(basename(module->dlpi_name), start, strlen(start));
}

bool crash_module_is_loaded(const char *start_of_name)
{
	return dl_iterate_phdr(has_name, (void *)start_of_name);
}

static bool is_elf(const ElfW(Ehdr) * header)
{
	return header && !madvise((void *)header, 1, MADV_NORMAL) &&
	       !memcmp(header->e_ident, ELFMAG, SELFMAG);
}

bool crash_module_find_unlocked(uintptr_t address, struct dl_phdr_info *module)
{
	const struct link_map *map = _r_debug.r_map;

	*module = (struct dl_phdr_info){ .dlpi_addr = map ? map->l_addr : 0,
					 .dlpi_name = "",
					 .dlpi_phdr = (const ElfW(Phdr) *)getauxval(AT_PHDR),
					 .dlpi_phnum = (ElfW(Half))getauxval(AT_PHNUM) };
	if (crash_module_segment(module, address))
		return true;
	for (int i = 0; map && i < MAX_MODULES; map = map->l_next, i++) {
		const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)map->l_addr;

		if (address < map->l_addr || !is_elf(header))
			continue;
		module->dlpi_addr = map->l_addr;
		module->dlpi_name = map->l_name;
		module->dlpi_phdr = (const ElfW(Phdr) *)(map->l_addr + header->e_phoff);
		module->dlpi_phnum = header->e_phnum;
		if (crash_module_segment(module, address))
			return true;
	}
	return false;
}

const uint8_t *crash_module_note(const struct dl_phdr_info *module, const char *owner,
				 uint32_t type, size_t *size)
{
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *part = &module->dlpi_phdr[i];
		const uint8_t *notes = (const uint8_t *)(module->dlpi_addr + part->p_vaddr);
		const uint64_t unit = part->p_align == 8 ? 8 : 4;
		ElfW(Nhdr) note;

		for (uint64_t at = 0;
		     part->p_type == PT_NOTE && at + sizeof(note) <= part->p_memsz;) {
			memcpy(&note, notes + at, sizeof(note));

			const char *name = (const char *)notes + at + sizeof(note);
			const uint64_t content = round_up(at + sizeof(note) + note.n_namesz, unit);
			at = round_up(content + note.n_descsz, unit);
			if (content + note.n_descsz <= part->p_memsz && note.n_type == type &&
			    note.n_namesz > strlen(owner) && !strcmp(name, owner)) {
				*size = note.n_descsz;
				return notes + content;
			}
		}
	}
	return NULL;
}

// NOLINTEND(performance-no-int-to-ptr)
