/* This process's memory and modules, read without the heap or the loader's lock. Any thread. */
#pragma once

#include "crash/windows/system.h"

struct crash_module {
	uint64_t base;
	char path[CRASH_UTF8_MAX];
	/* The GUID and age of its PDB, as a symbol server spells them. Empty if it names none. */
	char build_id[48];
};

/* Returns false if `address` is in no module. */
bool crash_module_at(uint64_t address, struct crash_module *module);

/* How many bytes can be read at `address`, up to the end of its region. */
size_t crash_readable_size(uint64_t address);

bool crash_is_code(uint64_t address);
