#include <sys/ucontext.h>
#include <sys/user.h>

#include "symbols/machine.h"

#ifdef __x86_64__ /* Linters read this file on other machines too. */

#define IN_STATUS(name) (offsetof(struct user_regs_struct, name) / sizeof(uintptr_t))

const struct unwind_machine unwind_machine = {
	.count = 17,
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.words = {
		{ REG_RAX, IN_STATUS(rax) },
		{ REG_RDX, IN_STATUS(rdx) },
		{ REG_RCX, IN_STATUS(rcx) },
		{ REG_RBX, IN_STATUS(rbx) },
		{ REG_RSI, IN_STATUS(rsi) },
		{ REG_RDI, IN_STATUS(rdi) },
		{ REG_RBP, IN_STATUS(rbp) },
		{ REG_RSP, IN_STATUS(rsp) },
		{ REG_R8, IN_STATUS(r8) },
		{ REG_R9, IN_STATUS(r9) },
		{ REG_R10, IN_STATUS(r10) },
		{ REG_R11, IN_STATUS(r11) },
		{ REG_R12, IN_STATUS(r12) },
		{ REG_R13, IN_STATUS(r13) },
		{ REG_R14, IN_STATUS(r14) },
		{ REG_R15, IN_STATUS(r15) },
		{ REG_RIP, IN_STATUS(rip) },
	},
};
#endif
