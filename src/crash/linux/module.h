/* The program or library that holds an address. The program's name is empty. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* These two are not for signal handlers. */
bool crash_module_is_loaded(const char *start_of_name);
bool crash_module_find(uintptr_t address, struct dl_phdr_info *module);

/* Takes no lock and no descriptor, and so may fault if another thread unloads a library. */
bool crash_module_find_unlocked(uintptr_t address, struct dl_phdr_info *module);

/* The content of an ELF note, or null. */
const uint8_t *crash_module_note(const struct dl_phdr_info *module, const char *owner,
				 uint32_t type, size_t *size);

/* Where its segment that holds `address` is described, or null. */
const ElfW(Phdr) * crash_module_segment(const struct dl_phdr_info *module, uintptr_t address);
