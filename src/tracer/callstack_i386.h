/* What callstack_machine.h needs to know of i386. */
#pragma once

enum {
	FRAME_STACK_POINTER = 4,
	FRAME_PROGRAM_COUNTER = 8,
	FRAME_RETURN_ADDRESS = FRAME_PROGRAM_COUNTER,
	FRAME_REGISTERS,
};

// NOLINTNEXTLINE(readability-non-const-parameter)
static inline __attribute__((always_inline)) void frame_registers_here(uintptr_t *registers)
{
	/* Only a call reads the program counter. */
	__asm__ volatile("movl %%ebx, 3 * 4(%0)\n"
			 "movl %%esp, 4 * 4(%0)\n"
			 "movl %%ebp, 5 * 4(%0)\n"
			 "movl %%esi, 6 * 4(%0)\n"
			 "movl %%edi, 7 * 4(%0)\n"
			 "call 1f\n"
			 "1: popl 8 * 4(%0)\n"
			 :
			 : "a"(registers)
			 : "memory");
}

static inline size_t frame_place_in_context(int number)
{
	static const uint8_t places[FRAME_REGISTERS] = {
		REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP, REG_EBP, REG_ESI, REG_EDI, REG_EIP,
	};

	return offsetof(ucontext_t, uc_mcontext.gregs) + places[number] * sizeof(greg_t);
}

static inline uintptr_t frame_plain_address(uintptr_t address)
{
	return address;
}

#define FRAME_BARE_SIGRETURN 0
