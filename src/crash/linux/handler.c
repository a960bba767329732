/* The signal handler, and the two ways to install it. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "crash/linux/addresses.h"
#include "crash/linux/context.h"
#include "crash/linux/earlier.h"
#include "crash/linux/module.h"
#include "crash/linux/raw.h"
#include "crash/linux/report.h"
#include "crash/linux/settings.h"
#include "crash/linux/stacks.h"
#include "crash/linux/turn.h"
#include "crash/tracing.h"
#include "furrow/crash.h"

enum {
	POLL_MS = 2,
	HANDLER_DEPTH = 256 * KIB,
};

static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS };

/*
 * A program may install a handler over the preloaded one, and then call furrow_crash_install().
 * With a handler for each way in, that chain has an end.
 */
struct layer {
	bool installed;
	struct crash_earlier earlier[SIGSYS + 1];
};

static struct layer preloaded, called;
/* Not a mutex, which `furrow record --locks` would show as one of the program's. */
static pthread_rwlock_t install_lock = PTHREAD_RWLOCK_INITIALIZER;

/* The signal that was reported last. */
static siginfo_t reported;
static uintptr_t reported_frame;

/* The first process of a PID namespace, as in a container, dies of no signal that is sent to it. */
static bool is_init(void)
{
	return raw_pid() == 1;
}

/* The signal arrives when the handler returns, so a core dump has the fault's own registers. */
static void die(const siginfo_t *info, ucontext_t *context)
{
	const int signal = info->si_signo;

	/* Unlike a fault, these do not come again by themselves. */
	if (is_init() && info->si_code > 0 && (signal == SIGTRAP || signal == SIGSYS) &&
	    !crash_trap_repeats(info))
		syscall(SYS_exit_group, 128 + signal);
	crash_turn_let_lapse();
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	raw_take_signal(signal, 0);
	sigdelset(&context->uc_sigmask, signal);
	/* Valgrind would take a queued fault for one in its own code. */
	if (crash_settings()->under_valgrind ||
	    syscall(SYS_rt_tgsigqueueinfo, raw_pid(), raw_tid(), signal, info))
		syscall(SYS_tgkill, raw_pid(), raw_tid(), signal);
}

static void go_on(const siginfo_t *info)
{
	static const char note[] = "An earlier handler took the signal, and the program goes on.\n";

	/* abort() ends the process by itself, and no other thread should begin a report meanwhile.
	 */
	if (info->si_signo == SIGABRT)
		return;
	crash_print(note, sizeof(note) - 1);
	crash_turn_release();
}

/* Whether the earlier handler that follows a report has aborted, faulted or chained to us. */
static bool is_after_report(const void *frame)
{
	/* After a jump out of that handler, the next signal's frame is no deeper than the last. */
	const uintptr_t depth = reported_frame - (uintptr_t)frame;

	return crash_turn_state() == CRASH_TURN_LAPSING && depth && depth < HANDLER_DEPTH;
}

static bool is_abort(const siginfo_t *info)
{
	return info->si_signo == SIGABRT && info->si_code == SI_TKILL && info->si_pid == raw_pid();
}

/* When its signal has not ended the process, abort() faults on purpose. */
static bool is_end_of_abort(const siginfo_t *info)
{
	return is_init() && info->si_code > 0 && is_abort(&reported) &&
	       crash_turn_state() == CRASH_TURN_LAPSING;
}

static bool is_ignored(const struct crash_earlier *earlier, const siginfo_t *info)
{
	const sighandler_t handler = earlier->action.sa_handler;

	return info->si_code <= 0 && (handler == SIG_IGN || (handler == SIG_DFL && is_init()));
}

/* False if the other threads' signals have shown meanwhile that the earlier handler goes first. */
static bool wait_for_turn(const struct crash_earlier *unasked, const siginfo_t *info,
			  const ucontext_t *context)
{
	while (!crash_turn_take()) {
		crash_report_join(info, context);
		raw_take_signal(0, POLL_MS);
	}
	crash_report_leave(context);
	if (!unasked || !crash_earlier_goes_first(unasked, info, context))
		return true;
	crash_turn_release();
	return false;
}

static void handle(struct crash_earlier *earlier, siginfo_t *info, ucontext_t *context)
{
	const bool ignored = is_ignored(earlier, info);

	if (crash_turn_state() == CRASH_TURN_REPORTING) {
		if (info->si_code > 0)
			crash_report_skip_step();
		return;
	}
	if (is_end_of_abort(info)) {
		die(info, context);
		return;
	}
	if (is_after_report(__builtin_frame_address(0))) {
		die(&reported, context);
		return;
	}
	if (ignored && !is_abort(info))
		return;

	const bool first = crash_earlier_goes_first(earlier, info, context) ||
			   !wait_for_turn(earlier, info, context);
	if (first) {
		if (crash_earlier_call(earlier, info, context, true))
			return;
		wait_for_turn(NULL, info, context);
	}
	crash_report(info, context);
	reported = *info;
	reported_frame = (uintptr_t)__builtin_frame_address(0);
	earlier->reported = true;
	crash_turn_let_lapse();
	if (ignored || (!first && crash_earlier_exists(earlier) &&
			crash_earlier_call(earlier, info, context, false)))
		go_on(info);
	else
		die(info, context);
}

/* A later handler that chains to this one may pass on less than the kernel gave it. */
static __attribute__((noinline)) void handle_bare(struct crash_earlier *earlier, int signal)
{
	siginfo_t info = { .si_signo = signal, .si_code = SI_TKILL };
	ucontext_t context = { 0 };

	info.si_pid = raw_pid();
	getcontext(&context);
	handle(earlier, &info, &context);
}

static void enter(struct layer *layer, int signal, siginfo_t *info, ucontext_t *context)
{
	const int saved = errno;

	raw_block_all();
	if (info && context)
		handle(&layer->earlier[signal], info, context);
	else
		handle_bare(&layer->earlier[signal], signal);
	errno = saved;
}

static void on_signal_preloaded(int signal, siginfo_t *info, void *context)
{
	enter(&preloaded, signal, info, context);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	enter(&called, signal, info, context);
}

/*
 * A JVM passes its own crashes to a handler that it finds in place, and then writes no hs_err file.
 * Left alone it writes that and aborts, and the report of the abort has the fault's frames.
 */
static bool is_left_to_jvm(const struct layer *layer, int signal)
{
	return layer == &preloaded && signal != SIGABRT &&
	       (crash_module_is_loaded("libjli.") || crash_module_is_loaded("libjvm."));
}

static bool install_layer(struct layer *layer)
{
	struct sigaction ours = { .sa_sigaction =
					  layer == &called ? on_signal : on_signal_preloaded,
				  .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };

	sigfillset(&ours.sa_mask);
	crash_tracing_connect();
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		struct sigaction old;

		if (sigaction(signals[i], NULL, &old))
			return false;
		if (old.sa_sigaction == on_signal_preloaded || old.sa_sigaction == on_signal ||
		    is_left_to_jvm(layer, signals[i]))
			continue;
		crash_earlier_set(&layer->earlier[signals[i]], &old);
		if (sigaction(signals[i], &ours, NULL))
			return false;
	}
	layer->installed = true;
	return true;
}

static int install(struct layer *layer, const char *folder)
{
	const int saved = errno;

	pthread_rwlock_wrlock(&install_lock);

	const bool done = crash_settings_load(folder) && crash_stacks_equip() &&
			  (layer->installed || install_layer(layer));
	pthread_rwlock_unlock(&install_lock);
	if (done)
		errno = saved;
	return done ? 0 : -1;
}

__attribute__((visibility("default"))) int furrow_crash_install(const char *report_folder)
{
	/* A static copy leaves the work to a preloaded one, or there would be two reports. */
	__typeof__(furrow_crash_install) *next = dlsym(RTLD_NEXT, "furrow_crash_install");

	if (next)
		return next(report_folder);
	dlerror();
	return install(&called, report_folder);
}

static __attribute__((constructor)) void on_load(void)
{
	const int saved = errno;

	/* A thread that calls furrow_crash_install() later may not be this one. */
	crash_stacks_equip();
	if (crash_settings_preloaded() && install(&preloaded, NULL))
		dprintf(STDERR_FILENO, "furrow: cannot report crashes: %m\n");
	errno = saved;
}

/* Otherwise main() could return with success while another thread's crash is being reported. */
static __attribute__((destructor)) void on_exit_wait(void)
{
	while (crash_turn_state() == CRASH_TURN_OTHERS)
		raw_take_signal(0, POLL_MS);
}
