#include "crash/linux/earlier.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "crash/linux/context.h"
#include "crash/linux/module.h"
#include "crash/linux/raw.h"

// NOLINTBEGIN(performance-no-int-to-ptr): registers hold addresses

enum {
	GO_BUILD_ID_NOTE = 4,
	NEAR_THE_STACK = 64 * KIB,
	/* Another thread may protect a page again just after it was repaired. */
	MAX_FAILURES = 4,
};

void crash_earlier_set(struct crash_earlier *earlier, const struct sigaction *action)
{
	static const char *const runtimes[] = { "libjvm.", "libcoreclr.", "libmono", "libjulia" };
	const uintptr_t handler = (uintptr_t)action->sa_handler;
	struct dl_phdr_info module;
	size_t size;

	*earlier = (struct crash_earlier){ .action = *action };
	if (!crash_earlier_exists(earlier) || !crash_module_find(handler, &module))
		return;
	/* These abort if the fault is not theirs, which is then reported. Go's just dies. */
	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (!strncmp(basename(module.dlpi_name), runtimes[i], strlen(runtimes[i])))
			earlier->runtime_size = UINTPTR_MAX;
	if (crash_module_note(&module, "Go", GO_BUILD_ID_NOTE, &size)) {
		const ElfW(Phdr) *code = crash_module_segment(&module, handler);

		earlier->runtime_start = module.dlpi_addr + code->p_vaddr;
		earlier->runtime_size = code->p_memsz;
	}
}

bool crash_earlier_exists(const struct crash_earlier *earlier)
{
	return earlier->action.sa_handler != SIG_DFL && earlier->action.sa_handler != SIG_IGN &&
	       !earlier->spent;
}

static bool is_in_a_module(uintptr_t address)
{
#if __GLIBC_PREREQ(2, 35)
	struct dl_find_object object;

	return !_dl_find_object((void *)address, &object);
#else
	struct dl_phdr_info module;

	return crash_module_find_unlocked(address, &module);
#endif
}

static bool is_the_runtimes(const struct crash_earlier *earlier, const ucontext_t *context)
{
	return crash_registers(context).pc - earlier->runtime_start < earlier->runtime_size;
}

bool crash_earlier_goes_first(const struct crash_earlier *earlier, const siginfo_t *info,
			      const ucontext_t *context)
{
	const struct crash_registers at = crash_registers(context);
	const uintptr_t address = (uintptr_t)info->si_addr;

	if (!crash_earlier_exists(earlier) || info->si_signo == SIGABRT)
		return false;
	if (earlier->reported || is_the_runtimes(earlier, context))
		return true;
	if (info->si_code <= 0 || !at.pc || (info->si_signo == SIGSEGV && address == at.pc))
		return false;
	/* Generated code, or a page that was protected on purpose, other than a stack's guard. */
	return !is_in_a_module(at.pc) ||
	       (info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR &&
		address - at.sp + NEAR_THE_STACK > 2 * (uintptr_t)NEAR_THE_STACK &&
		!is_in_a_module(address));
}

/* A copy could be too large for the program's signal stack. */
static uint64_t hash_registers(const ucontext_t *context)
{
	const uint8_t *bytes = (const uint8_t *)&context->uc_mcontext;
	uint64_t hash = 0;

	for (size_t i = 0; i < sizeof(context->uc_mcontext); i++)
		hash = hash * 257 + bytes[i];
	return hash;
}

/* Whether the instruction runs again when the handler returns. */
static bool repeats(const siginfo_t *info)
{
	const int signal = info->si_signo;

	return info->si_code > 0 &&
	       (signal == SIGSEGV || signal == SIGILL || signal == SIGFPE ||
		(signal == SIGBUS && info->si_code != BUS_MCEERR_AO) || crash_trap_repeats(info));
}

static bool is_accessible(const siginfo_t *info, const ucontext_t *context)
{
	const uintptr_t page = round_down((uintptr_t)info->si_addr, getauxval(AT_PAGESZ));
	const int advice = crash_fault_is_write(context) ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	return (info->si_signo == SIGSEGV || info->si_signo == SIGBUS) &&
	       !madvise((void *)page, 1, advice);
}

static void call(struct crash_earlier *earlier, siginfo_t *info, ucontext_t *context)
{
	const struct sigaction *action = &earlier->action;
	sigset_t mask = action->sa_mask;

	for (int signal = 1; signal < _NSIG; signal++)
		if (sigismember(&context->uc_sigmask, signal) == 1)
			sigaddset(&mask, signal);
	if (!(action->sa_flags & SA_NODEFER))
		sigaddset(&mask, info->si_signo);
	earlier->spent = action->sa_flags & SA_RESETHAND;
	raw_set_mask(&mask);
	if (action->sa_flags & SA_SIGINFO)
		action->sa_sigaction(info->si_signo, info, context);
	else
		action->sa_handler(info->si_signo);
	raw_block_all();
}

bool crash_earlier_call(struct crash_earlier *earlier, siginfo_t *info, ucontext_t *context,
			bool first)
{
	const uint64_t registers = hash_registers(context);
	struct sigaction now;
	sigset_t pending;

	call(earlier, info, context);

	const bool gave_up = earlier->spent ||
			     (!sigaction(info->si_signo, NULL, &now) && now.sa_handler == SIG_DFL);
	if (gave_up && !sigpending(&pending) && sigismember(&pending, info->si_signo))
		return false;
	if (!repeats(info) || hash_registers(context) != registers ||
	    is_accessible(info, context)) {
		earlier->failures = 0;
		return true;
	}
	return first && !gave_up &&
	       (is_the_runtimes(earlier, context) || ++earlier->failures < MAX_FAILURES);
}

// NOLINTEND(performance-no-int-to-ptr)
