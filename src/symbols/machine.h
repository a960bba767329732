/* What the unwinder knows of an architecture. Each has a file of its own. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	UNWIND_MAX_REGISTERS = 33
};

/* Registers go by their numbers in DWARF. */
struct unwind_machine {
	unsigned count;
	unsigned pc, sp, fp;
	unsigned link;	    /* Zero if a call pushes the return address. */
	uintptr_t tag_bits; /* What a return address may carry besides the address. */
	/* The code that ends a signal handler, if no table describes it, and where its context is.
	 */
	uintptr_t sigreturn_code;
	size_t sigreturn_context;
	uint8_t in_context[UNWIND_MAX_REGISTERS]; /* Which word of an mcontext_t holds each. */
};

extern const struct unwind_machine unwind_machine;
