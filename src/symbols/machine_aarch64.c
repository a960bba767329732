#include <signal.h>
#include <sys/ucontext.h>

#include "symbols/machine.h"

#ifdef __aarch64__ /* Linters read this file on other machines too. */

/* A context has the fault's address, and then x0 to x30, sp and pc in a row. */
#define ONE(n) [n] = ((n) + 1)
#define FOUR(n) ONE(n), ONE((n) + 1), ONE((n) + 2), ONE((n) + 3)

const struct unwind_machine unwind_machine = {
	.count = 33,
	.pc = 32,
	.sp = 31,
	.fp = 29,
	.link = 30,
	.tag_bits = 0xffff000000000000,	      /* Pointer authentication. */
	.sigreturn_code = 0xd4000001d2801168, /* mov x8, #139; svc #0 */
	.sigreturn_context = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext),
	.in_context = { FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28),
			ONE(32) },
};
#endif
