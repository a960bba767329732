/* What the handler has to know of the processor. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

struct crash_registers {
	uintptr_t pc;
	uintptr_t sp;
};

/* Zero on a processor that is not listed. */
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

/* False if the processor does not tell. */
static inline bool crash_fault_is_write(const ucontext_t *context)
{
#if defined(__x86_64__) || defined(__i386__)
	return context->uc_mcontext.gregs[REG_ERR] & 2;
#elif defined(__aarch64__)
	const unsigned char *at = context->uc_mcontext.__reserved;
	const unsigned char *end = at + sizeof(context->uc_mcontext.__reserved);

	while (at + sizeof(struct esr_context) <= end) {
		const struct esr_context *record = (const void *)at;

		/* The syndrome's class is that of a data abort, and its bit WnR is set. */
		if (record->head.magic == ESR_MAGIC)
			return (record->esr >> 26 & 0x3f) == 0x24 && record->esr & 1 << 6;
		if (!record->head.size)
			break;
		at += record->head.size;
	}
	return false;
#else
	(void)context;
	return false;
#endif
}

/* Whether this is a trap that runs again when the handler returns, as __builtin_trap() may. */
static inline bool crash_trap_repeats(const siginfo_t *info)
{
#ifdef __aarch64__
	return info->si_signo == SIGTRAP && info->si_code == TRAP_BRKPT;
#else
	(void)info;
	return false;
#endif
}
