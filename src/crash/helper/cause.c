#include "crash/helper/cause.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "crash/helper/registers.h"
#include "crash/signals.h"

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
	const char *words = crash_signal_words(signal, code);

	*cause = (struct crash_cause){ .signal = signal, .code = code };
	snprintf(cause->signal_name, sizeof(cause->signal_name), "SIG%s",
		 abbreviation ? abbreviation : "?");
	if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE) {
		describe_sender(cause, program->pid, info);
		return;
	}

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
