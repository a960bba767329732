#include "crash/helper/cause.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "crash/helper/registers.h"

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

#define SAY(cause, ...) snprintf((cause)->words, sizeof((cause)->words), __VA_ARGS__)

static void describe_sender(struct crash_cause *cause, pid_t pid, const siginfo_t *info)
{
	const char *call = info->si_code == SI_QUEUE   ? "sigqueue"
			   : info->si_code == SI_TKILL ? "tgkill"
						       : "kill";
	char name[32];

	cause->sender = info->si_pid;
	if (cause->sender == pid && info->si_signo == SIGABRT && info->si_code == SI_TKILL)
		SAY(cause, "aborted by the program itself");
	else if (cause->sender == pid)
		SAY(cause, "sent by %s from the program itself", call);
	else if (!cause->sender)
		SAY(cause, "sent by %s from outside the pid namespace (uid %u)", call,
		    info->si_uid);
	else if (crash_task_text(cause->sender, cause->sender, "comm", name, sizeof(name)))
		SAY(cause, "sent by %s from pid %d (%s, uid %u)", call, cause->sender, name,
		    info->si_uid);
	else
		SAY(cause, "sent by %s from pid %d (uid %u)", call, cause->sender, info->si_uid);
}

static bool is_stack_overflow(const struct crash_program *program, uint64_t address, uint64_t sp)
{
	/* Pushes, the red zone and probes touch memory below the stack pointer. */
	if (address < sp)
		return sp - address <= 64 * KIB + 4 * KIB;

	/* A large frame moves the pointer off the stack first, and is written to afterwards. */
	char byte;
	return address - sp < GIB && !crash_program_read(program, sp, &byte, 1);
}

/* What the registers add to a page fault. */
static void refine(struct crash_cause *cause, const struct crash_program *program,
		   const mcontext_t *registers)
{
	if (cause->address == crash_registers_pc(registers))
		SAY(cause, "%s",
		    !cause->address		 ? "call through a null pointer"
		    : cause->code == SEGV_MAPERR ? "jump to an address not mapped"
						 : "jump to memory that is not executable");
	else if (is_stack_overflow(program, cause->address, crash_registers_sp(registers)))
		SAY(cause, "stack overflow");
}

void crash_cause_find(struct crash_cause *cause, const struct crash_program *program,
		      const siginfo_t *info, const mcontext_t *registers)
{
	const int signal = info->si_signo, code = info->si_code;
	const char *abbreviation = sigabbrev_np(signal);
	const char *words = NULL;

	*cause = (struct crash_cause){ .signal = signal, .code = code };
	snprintf(cause->signal_name, sizeof(cause->signal_name), "SIG%s",
		 abbreviation ? abbreviation : "?");
	if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE) {
		describe_sender(cause, program->pid, info);
		return;
	}

	for (size_t i = 0; !words && i < COUNT_OF(faults); i++)
		if (faults[i].code == code && (!faults[i].signal || faults[i].signal == signal))
			words = faults[i].words;
	if (!words) {
		SAY(cause, "unknown cause %d", code);
	} else if (signal == SIGSYS && code > 0 && code != SI_KERNEL) {
		const char *name = crash_syscall_name(info->si_arch, info->si_syscall);

		SAY(cause, "%s %s (%d)", words, name ? name : "of another ABI or a newer kernel",
		    info->si_syscall);
	} else {
		SAY(cause, "%s", words);
	}

	/* With SI_KERNEL the address is zero, which would read as a null pointer. */
	cause->has_address = code > 0 && code != SI_KERNEL;
	cause->address = cause->has_address ? (uintptr_t)info->si_addr : 0;
	if (!registers)
		return;
	if (signal == SIGTRAP && code == SI_KERNEL) {
		cause->has_address = true;
		cause->address = crash_registers_pc(registers);
	} else if (signal == SIGSEGV && (code == SEGV_MAPERR || code == SEGV_ACCERR)) {
		refine(cause, program, registers);
	}
}

void crash_cause_describe(const struct crash_cause *cause, char text[CRASH_CAUSE_SIZE])
{
	char place[32] = "";

	if (cause->has_address)
		snprintf(place, sizeof(place), ", at 0x%" PRIx64, cause->address);
	snprintf(text, CRASH_CAUSE_SIZE, "%s (%d), %s%s", cause->signal_name, cause->signal,
		 cause->words, place);
}
