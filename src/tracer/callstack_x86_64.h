/* What callstack_machine.h needs to know of x86-64. */
#pragma once

enum {
	FRAME_STACK_POINTER = 7,
	FRAME_PROGRAM_COUNTER = 16,
	FRAME_RETURN_ADDRESS = FRAME_PROGRAM_COUNTER,
	FRAME_REGISTERS,
};

// NOLINTNEXTLINE(readability-non-const-parameter)
static inline __attribute__((always_inline)) void frame_registers_here(uintptr_t *registers)
{
	__asm__ volatile("movq %%rbx, 3 * 8(%0)\n"
			 "movq %%rbp, 6 * 8(%0)\n"
			 "movq %%rsp, 7 * 8(%0)\n"
			 "movq %%r12, 12 * 8(%0)\n"
			 "movq %%r13, 13 * 8(%0)\n"
			 "movq %%r14, 14 * 8(%0)\n"
			 "movq %%r15, 15 * 8(%0)\n"
			 "leaq -1(%%rip), %%rax\n"
			 "movq %%rax, 16 * 8(%0)\n"
			 :
			 : "D"(registers)
			 : "rax", "memory");
}

static inline size_t frame_place_in_context(int number)
{
	static const uint8_t places[FRAME_REGISTERS] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};

	return offsetof(ucontext_t, uc_mcontext.gregs) + places[number] * sizeof(greg_t);
}

static inline uintptr_t frame_plain_address(uintptr_t address)
{
	return address;
}

#define FRAME_BARE_SIGRETURN 0
