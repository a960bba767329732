#include "crash/linux/report.h"

#include <setjmp.h>
#include <stdalign.h>
#include <string.h>

#include "crash/format.h"
#include "crash/linux/addresses.h"
#include "crash/linux/raw.h"
#include "crash/linux/settings.h"
#include "crash/linux/spawn.h"
#include "crash/signals.h"
#include "crash/tracing.h"

static struct crash_request request;
static const ucontext_t *crashed;
static const char *problem; /* Null if the helper did its work. */
static char cause[256];

static sigjmp_buf next_step;
static ucontext_t caller, reporter;
static alignas(64) char own_stack[128 * KIB];

static void describe(struct crash_fault *fault, const siginfo_t *info)
{
	fault->signal = info->si_signo;
	fault->code = info->si_code;
	fault->sender = info->si_code <= 0 ? info->si_pid : 0;
	fault->address = info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
	fault->info = (uintptr_t)info;
	__atomic_store_n(&fault->tid, raw_tid(), __ATOMIC_RELEASE);
}

void crash_report_join(const siginfo_t *info, const ucontext_t *context)
{
	for (int i = 0; i < CRASH_OTHERS; i++) {
		struct crash_fault *place = &request.others[i];
		uint64_t taken = 0;

		if (__atomic_compare_exchange_n(&place->context, &taken, (uintptr_t)context, false,
						__ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE) ||
		    taken == (uintptr_t)context) {
			describe(place, info);
			return;
		}
	}
}

void crash_report_leave(const ucontext_t *context)
{
	for (int i = 0; i < CRASH_OTHERS; i++) {
		struct crash_fault *place = &request.others[i];

		if (__atomic_load_n(&place->context, __ATOMIC_RELAXED) == (uintptr_t)context) {
			place->tid = 0;
			__atomic_store_n(&place->context, 0, __ATOMIC_RELEASE);
		}
	}
}

static void look_back(void)
{
	request.recent = crash_tracing_look_back();
}

/* A 64-bit helper can name the frames of a 32-bit program, but not find them. */
static void walk_ahead(void)
{
	if (sizeof(void *) < 8)
		crash_addresses_walk(crashed);
}

static void offer_frames(void)
{
	if (sizeof(void *) < 8)
		crash_addresses_frames(&request.reply, false);
}

static void ask_helper(void)
{
	problem = CRASH_HELPER_NAME " could not be started"; /* If seccomp traps the attempt. */
	problem = crash_spawn_helper(&request);
}

static bool needs_frames(void)
{
	return !request.reply.frame_count || (problem && !request.reply.printed);
}

static void walk(void)
{
	if (needs_frames())
		crash_addresses_walk(crashed);
}

static void print_heading(void)
{
	if (problem && !request.reply.printed)
		crash_addresses_heading(&request, cause);
}

static void print_frames(void)
{
	if (needs_frames())
		crash_addresses_frames(&request.reply, problem && !request.reply.printed);
}

static void print_problem(void)
{
	char line[256];
	struct crash_text text = crash_text_start(line, sizeof(line));

	if (!problem)
		return;
	crash_text_add(&text, request.reply.printed ? "The report may be incomplete: "
						    : "Only addresses are shown: ");
	crash_text_add(&text, problem);
	crash_text_add(&text, request.reply.printed ? "." : ". `furrow symbolize` resolves them.");
	crash_text_end_line(&text);
	crash_print(text.data, text.length);
}

static void ask_helper_to_record(void)
{
	char line[256];
	struct crash_text text = crash_text_start(line, sizeof(line));

	request.task = CRASH_TASK_EVENT;
	request.deadline_ns = raw_time(CLOCK_MONOTONIC) + crash_settings()->timeout_ns;

	const char *failure = problem ?: crash_spawn_helper(&request);
	if (!failure)
		return;
	crash_text_add(&text, "The crash is not in the trace: ");
	crash_text_add(&text, failure);
	crash_text_add(&text, ".");
	crash_text_end_line(&text);
	crash_print(text.data, text.length);
}

static void record(void)
{
	const struct crash_reply *reply = &request.reply;
	const struct crash_facts facts = {
		.signal = request.fault.signal,
		.tid = request.fault.tid,
		.address = request.fault.address,
		.cause = *reply->cause ? reply->cause : cause,
		.frames = reply->frames,
		.frame_count = SMALLER(reply->frame_count, CRASH_REPLY_FRAMES),
		.stack = reply->text,
		.stack_length = strnlen(reply->text, sizeof(reply->text) - 1),
	};

	if (!crash_tracing_record(&facts) && crash_settings()->under_record)
		ask_helper_to_record();
}

void crash_report_skip_step(void)
{
	siglongjmp(next_step, 1);
}

static void run_step(void (*step)(void))
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
	sigset_t mask;

	sigfillset(&mask);
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigdelset(&mask, faults[i]);
	if (!sigsetjmp(next_step, 0)) {
		raw_set_mask(&mask);
		step();
		raw_block_all();
	}
}

static void run_steps(void)
{
	static void (*const steps[])(void) = {
		look_back,     walk_ahead,   offer_frames,  ask_helper, walk,
		print_heading, print_frames, print_problem, record,
	};
	stack_t signal_stack;

	/* A second fault would start at its top, over the registers of the first. */
	const bool disabled = !sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, &signal_stack);
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		run_step(steps[i]);
	if (disabled)
		sigaltstack(&signal_stack, NULL);
}

void crash_report(const siginfo_t *info, const ucontext_t *context)
{
	const struct crash_settings *settings = crash_settings();
	struct crash_text text = crash_text_start(cause, sizeof(cause));

	/* Not all of the request: other threads may be joining it just now. */
	memset(&request.reply, 0, sizeof(request.reply));
	request.recent = 0;
	request.magic = CRASH_REQUEST_MAGIC;
	request.version = CRASH_REQUEST_VERSION;
	request.size = sizeof(request);
	request.pointer_size = sizeof(void *);
	request.pid = raw_pid();
	request.task = CRASH_TASK_REPORT;
	request.monotonic_ns = raw_time(CLOCK_MONOTONIC);
	request.realtime_ns = raw_time(CLOCK_REALTIME);
	request.deadline_ns = request.monotonic_ns + settings->timeout_ns;
	request.fault.context = (uintptr_t)context;
	describe(&request.fault, info);
	memcpy(request.folder, settings->folder, sizeof(request.folder));
	crash_signal_format(&text, &request.fault, request.pid);
	crashed = context;

	/* The signal stack may be the program's, and as small as the kernel allows. */
	if (getcontext(&reporter)) {
		run_steps(); /* musl cannot change stacks. */
		return;
	}
	reporter.uc_stack = (stack_t){ .ss_sp = own_stack, .ss_size = sizeof(own_stack) };
	reporter.uc_link = &caller;
	makecontext(&reporter, run_steps, 0);

	/* swapcontext() would do, but AddressSanitizer prints a warning when it is called. */
	volatile bool done = false;
	getcontext(&caller);
	if (!done) {
		done = true;
		setcontext(&reporter);
	}
}
