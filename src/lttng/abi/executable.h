/*
 * A module's destructor cannot tell exit() from dlclose(). But the executable is never unloaded, so
 * its events stay, and other threads and later destructors are recorded to the end.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

static inline int search_first_object(struct dl_phdr_info *object, size_t size, void *address)
{
	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return 1;
	}
	return -1;
}

static inline bool is_in_executable(const void *address)
{
	return dl_iterate_phdr(search_first_object, (void *)address) == 1;
}
