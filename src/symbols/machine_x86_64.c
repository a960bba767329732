#include <sys/ucontext.h>

#include "symbols/machine.h"

#ifdef __x86_64__ /* Linters read this file on other machines too. */

const struct unwind_machine unwind_machine = {
	.count = 17,
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.in_context = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
			REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
			REG_RIP },
};
#endif
