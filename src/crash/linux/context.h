/* The two registers that the handler looks at. Zero on a processor that is not listed. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

struct crash_registers {
	uintptr_t pc;
	uintptr_t sp;
};

static inline struct crash_registers crash_registers(const ucontext_t *context)
{
	const mcontext_t *machine = &context->uc_mcontext;

#if defined(__x86_64__)
	return (struct crash_registers){ machine->gregs[REG_RIP], machine->gregs[REG_RSP] };
#elif defined(__i386__)
	return (struct crash_registers){ machine->gregs[REG_EIP], machine->gregs[REG_ESP] };
#elif defined(__aarch64__)
	return (struct crash_registers){ machine->pc, machine->sp };
#elif defined(__arm__)
	return (struct crash_registers){ machine->arm_pc, machine->arm_sp };
#elif defined(__riscv)
	return (struct crash_registers){ machine->__gregs[REG_PC], machine->__gregs[REG_SP] };
#else
	(void)machine;
	return (struct crash_registers){ 0, 0 };
#endif
}
