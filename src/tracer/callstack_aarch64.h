/* What callstack_machine.h needs to know of AArch64. */
#pragma once

enum {
	FRAME_RETURN_ADDRESS = 30,
	FRAME_STACK_POINTER,
	FRAME_PROGRAM_COUNTER,
	FRAME_REGISTERS,
};

// NOLINTNEXTLINE(readability-non-const-parameter)
static inline __attribute__((always_inline)) void frame_registers_here(uintptr_t *registers)
{
	__asm__ volatile("stp x19, x20, [%0, 19 * 8]\n"
			 "stp x21, x22, [%0, 21 * 8]\n"
			 "stp x23, x24, [%0, 23 * 8]\n"
			 "stp x25, x26, [%0, 25 * 8]\n"
			 "stp x27, x28, [%0, 27 * 8]\n"
			 "stp x29, x30, [%0, 29 * 8]\n"
			 "mov x9, sp\n"
			 "adr x10, .\n"
			 "stp x9, x10, [%0, 31 * 8]\n"
			 :
			 : "r"(registers)
			 : "x9", "x10", "memory");
}

/* x0 to x30, sp and pc lie in a row. */
static inline size_t frame_place_in_context(int number)
{
	return offsetof(ucontext_t, uc_mcontext.regs) + (size_t)number * sizeof(uint64_t);
}

static inline uintptr_t frame_plain_address(uintptr_t address)
{
	register uintptr_t link __asm__("x30") = address;

	/* xpaclri, which does nothing on a processor without pointer authentication. */
	__asm__("hint 7" : "+r"(link));
	return link;
}

/* mov x8, 139; svc 0 */
#define FRAME_BARE_SIGRETURN UINT64_C(0xd4000001d2801168)
