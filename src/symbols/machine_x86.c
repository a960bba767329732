#include <sys/ucontext.h>
#include <sys/user.h>

#include "symbols/machine.h"

#ifdef __i386__ /* Linters read this file on other machines too. */

#define IN_STATUS(name) (offsetof(struct user_regs_struct, name) / sizeof(uintptr_t))

const struct unwind_machine unwind_machine = {
	.count = 9,
	.pc = 8,
	.sp = 4,
	.fp = 5,
	.words = {
		{ REG_EAX, IN_STATUS(eax) },
		{ REG_ECX, IN_STATUS(ecx) },
		{ REG_EDX, IN_STATUS(edx) },
		{ REG_EBX, IN_STATUS(ebx) },
		{ REG_ESP, IN_STATUS(esp) },
		{ REG_EBP, IN_STATUS(ebp) },
		{ REG_ESI, IN_STATUS(esi) },
		{ REG_EDI, IN_STATUS(edi) },
		{ REG_EIP, IN_STATUS(eip) },
	},
};
#endif
