#include "crash/helper/registers.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/util.h"
#include "syscall_names.h"

/* Each pair is a place in mcontext_t and the same register in struct user_regs_struct. */
#if defined(__x86_64__)
#define NATIVE AUDIT_ARCH_X86_64
#define PC gregs[REG_RIP]
#define SP gregs[REG_RSP]
#define PAIRS(X) \
	X(PC, rip), X(SP, rsp), X(gregs[REG_RBP], rbp), X(gregs[REG_RAX], rax), \
		X(gregs[REG_RBX], rbx), X(gregs[REG_RCX], rcx), X(gregs[REG_RDX], rdx), \
		X(gregs[REG_RSI], rsi), X(gregs[REG_RDI], rdi), X(gregs[REG_R8], r8), \
		X(gregs[REG_R9], r9), X(gregs[REG_R10], r10), X(gregs[REG_R11], r11), \
		X(gregs[REG_R12], r12), X(gregs[REG_R13], r13), X(gregs[REG_R14], r14), \
		X(gregs[REG_R15], r15)
#elif defined(__i386__)
#define NATIVE AUDIT_ARCH_I386
#define PC gregs[REG_EIP]
#define SP gregs[REG_ESP]
#define PAIRS(X) \
	X(PC, eip), X(SP, esp), X(gregs[REG_EBP], ebp), X(gregs[REG_EAX], eax), \
		X(gregs[REG_EBX], ebx), X(gregs[REG_ECX], ecx), X(gregs[REG_EDX], edx), \
		X(gregs[REG_ESI], esi), X(gregs[REG_EDI], edi)
#elif defined(__aarch64__)
#define NATIVE AUDIT_ARCH_AARCH64
#define PC pc
#define SP sp
#define PAIRS(X) X(PC, pc), X(SP, sp), X(regs, regs)
#else
#error "the crash helper does not know this architecture's registers"
#endif

bool crash_registers_fetch(pid_t tid, mcontext_t *registers)
{
	struct user_regs_struct user;
	struct iovec room = { &user, sizeof(user) };

	if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &room))
		return false;
	memset(registers, 0, sizeof(*registers));
#define COPY(to, from) memcpy(&registers->to, &user.from, sizeof(user.from))
	PAIRS(COPY);
	return true;
}

uint64_t crash_registers_pc(const mcontext_t *registers)
{
	return (uintptr_t)registers->PC;
}

uint64_t crash_registers_sp(const mcontext_t *registers)
{
	return (uintptr_t)registers->SP;
}

const char *crash_syscall_name(uint32_t architecture, int number)
{
#define CALL(name) { SYS_##name, #name },
	static const struct {
		int number;
		const char *name;
	} calls[] = { SYSCALL_NAMES };

	for (size_t i = 0; architecture == NATIVE && i < COUNT_OF(calls); i++)
		if (calls[i].number == number)
			return calls[i].name;
	return NULL;
}
