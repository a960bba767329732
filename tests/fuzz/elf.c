/* The ELF reader of `furrow doctor` and `furrow record`. */
#include <elf.h>
#include <stddef.h>
#include <string.h>

#include "cli/elf_file.h"
#include "fuzz.h"

static void measure(void *total, const char *name, bool defined)
{
	*(size_t *)total += strlen(name) + defined;
}

bool fuzz_one(const char *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file("program", data, size);
	struct elf_file elf = { 0 };
	struct error error;
	const bool understood = elf_file_read(&elf, fd, &error) && elf.needed.size &&
				elf_file_symbols(&elf, fd, measure, &(size_t){ 0 });

	elf_file_free(&elf);
	return understood;
}

void fuzz_prepare(void)
{
	const struct image {
		Elf64_Ehdr header;
		Elf64_Phdr segments[3];
		Elf64_Dyn dynamic[6];
		char strings[32];
		Elf64_Shdr sections[2];
		Elf64_Sym symbol;
	} image = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = EM_X86_64,
			    .e_phoff = offsetof(struct image, segments),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 3,
			    .e_shoff = offsetof(struct image, sections),
			    .e_shnum = 2 },
		.segments = { { .p_type = PT_LOAD, .p_flags = PF_R, .p_filesz = sizeof(image) },
			      { .p_type = PT_INTERP },
			      { .p_type = PT_DYNAMIC,
				.p_offset = offsetof(struct image, dynamic),
				.p_filesz = sizeof(image.dynamic) } },
		.dynamic = { { DT_STRTAB, { offsetof(struct image, strings) } },
			     { DT_STRSZ, { sizeof(image.strings) } },
			     { DT_NEEDED, { 1 } },
			     { DT_RPATH, { 16 } },
			     { DT_RUNPATH, { 16 } } },
		.strings = "\0libfurrow.so.1\0$ORIGIN",
		.sections = { { .sh_offset = offsetof(struct image, strings),
				.sh_size = sizeof(image.strings) },
			      { .sh_type = SHT_DYNSYM,
				.sh_offset = offsetof(struct image, symbol),
				.sh_size = sizeof(image.symbol) } },
		.symbol = { .st_name = 1 },
	};

	fuzz_seed(&image, sizeof(image));
}
