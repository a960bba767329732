#include <sys/ucontext.h>

#include "symbols/machine.h"

#ifdef __i386__ /* Linters read this file on other machines too. */

const struct unwind_machine unwind_machine = {
	.count = 9,
	.pc = 8,
	.sp = 4,
	.fp = 5,
	.in_context = { REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP, REG_EBP, REG_ESI, REG_EDI,
			REG_EIP },
};
#endif
