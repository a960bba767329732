/*
 * One step of a walk, by call frame information. libdw decodes the tables, and the rules are
 * applied here: its own unwinder decodes them anew for each frame, which is too slow for a stack
 * that overflowed, and cannot go on from an address that has none.
 */
#pragma once

#include "symbols/machine.h"
#include "symbols/module.h"

/* Reads a process's memory through a window, since a walk goes up the stack. */
struct cfi_memory {
	struct symbols_process *process;
	uintptr_t start;
	size_t size;
	char bytes[32768];
};

struct cfi_registers {
	uintptr_t values[UNWIND_MAX_REGISTERS];
};

struct cfi_rule {
	unsigned target;
	size_t count;
	Dwarf_Op *operations;
	Dwarf_Op room[3];
};

/* How to get from the frame of one instruction to its caller's. It must not be moved. */
struct cfi_plan {
	uintptr_t address;
	Dwarf_Frame *frame; /* Null if no table covers the address. */
	bool is_signal;
	bool is_outermost;
	unsigned return_register;
	struct cfi_rule cfa;
	unsigned count;
	struct cfi_rule rules[UNWIND_MAX_REGISTERS];
};

bool cfi_read(struct cfi_memory *memory, uintptr_t address, uintptr_t *word);

/* Replaces a zeroed or earlier plan. The caller frees the last one's `frame`. */
void cfi_make_plan(struct cfi_plan *plan, struct symbols_process *process, uintptr_t address);

/* Leaves the registers alone if it fails. */
bool cfi_step(const struct cfi_plan *plan, struct cfi_memory *memory,
	      struct cfi_registers *registers);
