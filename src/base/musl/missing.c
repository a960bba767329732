#include <features.h>

#ifndef __GLIBC__ /* Linters read this file with glibc's headers too. */
#include <stdbool.h>
#include <sys/auxv.h>

#include "base/musl/missing.h"

extern struct r_debug *_dl_debug_addr __attribute__((weak, visibility("default")));
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

const char *musl_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *musl_signal_name(int signal)
{
	static const char *const names[] = {
		[SIGABRT] = "ABRT", [SIGBUS] = "BUS",	[SIGFPE] = "FPE", [SIGILL] = "ILL",
		[SIGQUIT] = "QUIT", [SIGSEGV] = "SEGV", [SIGSYS] = "SYS", [SIGTRAP] = "TRAP",
		[SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ",
	};

	return (size_t)signal < sizeof(names) / sizeof(names[0]) ? names[signal] : NULL;
}

const struct r_debug *musl_debug(void)
{
	static struct link_map program = { .l_name = "" };
	static const struct r_debug alone = { .r_map = &program };

	if (&_dl_debug_addr)
		return _dl_debug_addr;
	/* A static program is the object that holds this code. */
	program.l_addr = __ehdr_start.e_type == ET_DYN ? (uintptr_t)&__ehdr_start : 0;
	return &alone;
}

static bool holds(const struct link_map *map, const ElfW(Phdr) * segments, size_t count,
		  uintptr_t address, struct dl_find_object *object)
{
	bool found = false;

	*object = (struct dl_find_object){ .dlfo_link_map = map };
	for (const ElfW(Phdr) *part = segments; part < segments + count; part++) {
		const uintptr_t start = map->l_addr + part->p_vaddr;

		found |= part->p_type == PT_LOAD && address - start < part->p_memsz;
		if (part->p_type == PT_GNU_EH_FRAME)
			object->dlfo_eh_frame = (const void *)start;
	}
	return found;
}

/* dl_iterate_phdr() would wait for a dlopen() that this thread may be in. musl never unloads. */
int musl_find_object(const void *address, struct dl_find_object *object)
{
	const uintptr_t wanted = (uintptr_t)address;
	const struct link_map *program = musl_debug()->r_map, *nearest = NULL;

	if (holds(program, (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM), wanted, object))
		return 0;
	for (const struct link_map *map = program->l_next; map; map = map->l_next)
		if (map->l_addr <= wanted && (!nearest || map->l_addr > nearest->l_addr))
			nearest = map;

	/* Only a library that was linked for address zero, as nearly all are, starts here. */
	const ElfW(Ehdr) *header = nearest ? (const void *)nearest->l_addr : NULL;
	if (!header || madvise((void *)header, 1, MADV_POPULATE_READ) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return -1;

	const void *segments = (const char *)header + header->e_phoff;
	return holds(nearest, segments, header->e_phnum, wanted, object) ? 0 : -1;
}
#endif
