#include "crash/signals.h"

#include <signal.h>
#include <string.h>

#include "base/util.h"

/* The codes are numbers where glibc 2.34 has no name for them. */
static const struct {
	int signal;
	int code;
	const char *words;
} faults[] = {
	{ SIGSEGV, SEGV_MAPERR, "address not mapped" },
	{ SIGSEGV, SEGV_ACCERR, "access not permitted" },
	{ SIGSEGV, SEGV_BNDERR, "address out of bounds" },
	{ SIGSEGV, SEGV_PKUERR, "access denied by a protection key" },
	{ SIGSEGV, SEGV_ACCADI, "memory tagging is not enabled for the mapping" },
	{ SIGSEGV, SEGV_ADIDERR, "memory tag mismatch, found late" },
	{ SIGSEGV, SEGV_ADIPERR, "memory tag mismatch" },
	{ SIGSEGV, SEGV_MTEAERR, "memory tag mismatch, found late" },
	{ SIGSEGV, SEGV_MTESERR, "memory tag mismatch" },
	{ SIGSEGV, 10, "control flow protection fault" },
	{ SIGSEGV, SI_KERNEL, "general protection fault, such as an invalid address" },
	{ SIGBUS, BUS_ADRALN, "misaligned address" },
	{ SIGBUS, BUS_ADRERR, "nothing backs the address, as past the end of a mapped file" },
	{ SIGBUS, BUS_OBJERR, "hardware error in the mapped object" },
	{ SIGBUS, BUS_MCEERR_AR, "hardware memory error in memory being used" },
	{ SIGBUS, BUS_MCEERR_AO, "hardware memory error in memory not being used" },
	{ SIGBUS, SI_KERNEL, "invalid stack or frame pointer" },
	{ SIGILL, ILL_ILLOPC, "illegal instruction" },
	{ SIGILL, ILL_ILLOPN, "illegal instruction or operand" },
	{ SIGILL, ILL_ILLADR, "illegal addressing mode" },
	{ SIGILL, ILL_ILLTRP, "illegal trap" },
	{ SIGILL, ILL_PRVOPC, "privileged instruction" },
	{ SIGILL, ILL_PRVREG, "privileged register" },
	{ SIGILL, ILL_COPROC, "coprocessor error" },
	{ SIGILL, ILL_BADSTK, "internal stack error" },
	{ SIGILL, ILL_BADIADDR, "unimplemented instruction address" },
	{ SIGFPE, FPE_INTDIV, "integer division by zero or overflow" },
	{ SIGFPE, FPE_INTOVF, "integer overflow" },
	{ SIGFPE, FPE_FLTDIV, "floating-point division by zero" },
	{ SIGFPE, FPE_FLTOVF, "floating-point overflow" },
	{ SIGFPE, FPE_FLTUND, "floating-point underflow" },
	{ SIGFPE, FPE_FLTRES, "inexact floating-point result" },
	{ SIGFPE, FPE_FLTINV, "invalid floating-point operation" },
	{ SIGFPE, FPE_FLTSUB, "subscript out of range" },
	{ SIGFPE, FPE_FLTUNK, "unidentified floating-point exception" },
	{ SIGFPE, FPE_CONDTRAP, "trap on a condition" },
	{ SIGTRAP, TRAP_BRKPT, "breakpoint" },
	{ SIGTRAP, TRAP_TRACE, "single step" },
	{ SIGTRAP, TRAP_BRANCH, "branch trap" },
	{ SIGTRAP, TRAP_HWBKPT, "hardware breakpoint or watchpoint" },
	{ SIGTRAP, TRAP_UNK, "unidentified trap" },
	{ SIGTRAP, 6, "perf event" },
	{ SIGTRAP, SI_KERNEL, "breakpoint" },
	{ SIGSYS, 1, "seccomp refused the system call" },
	{ SIGSYS, 2, "syscall user dispatch refused the system call" },
	/* Any signal. */
	{ 0, SI_KERNEL, "sent by the kernel" },
	{ 0, SI_TIMER, "sent by a timer" },
	{ 0, SI_MESGQ, "sent by a message queue" },
	{ 0, SI_ASYNCIO, "sent when asynchronous I/O ended" },
	{ 0, SI_SIGIO, "sent when a descriptor became ready" },
	{ 0, SI_ASYNCNL, "sent when a name lookup ended" },
};

const char *crash_signal_words(int signal, int code)
{
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		if (faults[i].code == code && (!faults[i].signal || faults[i].signal == signal))
			return faults[i].words;
	return NULL;
}

void crash_signal_format(struct crash_text *text, const struct crash_fault *fault, int pid)
{
	const char *words = crash_signal_words(fault->signal, fault->code);

	crash_text_add(text, "SIG");
	crash_text_add(text, sigabbrev_np(fault->signal));
	crash_text_add(text, " (");
	crash_text_decimal(text, (uint64_t)fault->signal);
	crash_text_add(text, "), ");
	if (words || fault->code > 0) {
		crash_text_add(text, words ? words : "unknown cause");
	} else if (fault->sender == pid) {
		crash_text_add(text, fault->signal == SIGABRT ? "aborted" : "sent");
		crash_text_add(text, " by the program itself");
	} else {
		crash_text_add(text, "sent from pid ");
		crash_text_decimal(text, (uint32_t)fault->sender);
	}
	if (fault->code > 0 && fault->code != SI_KERNEL) {
		crash_text_add(text, ", at ");
		crash_text_hex(text, fault->address, 1);
	}
}
