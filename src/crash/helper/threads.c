#include "crash/helper/threads.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>

#include "base/os.h"
#include "base/util.h"
#include "crash/helper/registers.h"

/* How long to wait for a thread in an uninterruptible sleep. One that only lacks a CPU gets more.
 */
#define SLEEPER_PATIENCE_NS (100 * NS_PER_MS)

void crash_thread_complain(struct crash_thread *thread, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(thread->problem, sizeof(thread->problem), format, arguments);
	va_end(arguments);
}

static int compare_ids(const void *a, const void *b)
{
	return ((const struct crash_thread *)a)->tid - ((const struct crash_thread *)b)->tid;
}

/* Null if it is known already, or memory ran out. */
static struct crash_thread *add(struct crash_threads *threads, pid_t tid)
{
	AUTO_FREE struct crash_thread *thread = calloc(1, sizeof(*thread));
	struct crash_thread **place = NULL;

	if (thread) {
		thread->tid = tid;
		place = tsearch(thread, &threads->by_id, compare_ids);
	}
	if (!place)
		snprintf(threads->problem, sizeof(threads->problem),
			 "Some threads are not shown: out of memory");
	if (!place || *place != thread)
		return NULL;
	*(threads->last ? &threads->last->next : &threads->first) = thread;
	threads->last = thread;
	return TAKE(thread, NULL);
}

struct task_status {
	char state; /* 'X' if it is gone. */
	pid_t tracer;
};

static struct task_status status_of(const struct crash_threads *threads, pid_t tid)
{
	static const char state_key[] = "\nState:\t", tracer_key[] = "\nTracerPid:\t";
	struct task_status status = { .state = 'X' };
	char text[4096];

	crash_task_text(threads->program->pid, tid, "status", text, sizeof(text));

	const char *state = strstr(text, state_key), *tracer = strstr(text, tracer_key);
	if (state)
		status.state = state[strlen(state_key)];
	if (tracer)
		status.tracer = (pid_t)strtol(tracer + strlen(tracer_key), NULL, 10);
	return status;
}

static bool has_ended(struct task_status status)
{
	return status.state == 'X' || status.state == 'Z';
}

static void interrupt(const struct crash_threads *threads, struct crash_thread *thread)
{
	if (!ptrace(PTRACE_SEIZE, thread->tid, NULL, NULL)) {
		ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
		thread->hold = CRASH_HOLD_ASKED;
		return;
	}

	const int cause = errno;
	const struct task_status status = status_of(threads, thread->tid);
	if (has_ended(status))
		thread->hold = CRASH_HOLD_ENDED;
	else if (status.tracer)
		crash_thread_complain(thread, "a debugger or tracer (pid %d) is attached to it",
				      status.tracer);
	else
		crash_thread_complain(thread, "ptrace cannot attach to it: %s", strerror(cause));
}

/* Whether there were any. */
static bool interrupt_new(struct crash_threads *threads, uint64_t deadline_ns)
{
	const struct crash_thread *last = threads->last;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", threads->program->pid);
	AUTO_CLOSEDIR DIR *tasks = opendir(path);
	if (!tasks)
		snprintf(threads->problem, sizeof(threads->problem),
			 "Other threads are not shown: cannot list %s: %s", path, strerror(errno));
	for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
		const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		struct crash_thread *thread = tid > 0 ? add(threads, tid) : NULL;

		if (thread && os_monotonic_ns() < deadline_ns)
			interrupt(threads, thread);
		else if (thread)
			crash_thread_complain(thread, "there was no time to stop it");
	}
	return threads->last != last;
}

bool crash_threads_interrupt(struct crash_threads *threads, const struct crash_program *program,
			     uint64_t deadline_ns)
{
	*threads = (struct crash_threads){ .program = program };
	if (!add(threads, program->request.fault.tid))
		return false;
	interrupt_new(threads, deadline_ns);
	return true;
}

static void look_at(struct crash_thread *thread)
{
	int status;
	const pid_t found = waitpid(thread->tid, &status, __WALL | WNOHANG);

	if (!found)
		return;
	thread->hold = found > 0 && WIFSTOPPED(status) ? CRASH_HOLD_STOPPED : CRASH_HOLD_ENDED;
	if (thread->hold == CRASH_HOLD_STOPPED && status >> 16 != PTRACE_EVENT_STOP)
		thread->held_signal = WSTOPSIG(status);
}

static bool worth_waiting(struct crash_threads *threads, bool for_sleepers)
{
	bool worth = false;

	LIST_FOR_EACH(thread, threads->first) {
		if (thread->hold == CRASH_HOLD_ASKED)
			look_at(thread);
		if (thread->hold != CRASH_HOLD_ASKED || worth)
			continue;

		const struct task_status status = status_of(threads, thread->tid);
		if (has_ended(status))
			thread->hold = CRASH_HOLD_ENDED;
		else
			worth = for_sleepers || status.state != 'D';
	}
	return worth;
}

void crash_threads_settle(struct crash_threads *threads, uint64_t deadline_ns)
{
	const uint64_t start = os_monotonic_ns();

	for (uint64_t now = start;; now = os_monotonic_ns()) {
		const bool waiting = worth_waiting(threads, now - start < SLEEPER_PATIENCE_NS);

		if (now >= deadline_ns || (!waiting && !interrupt_new(threads, deadline_ns)))
			break;
		if (waiting)
			nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	}
	LIST_FOR_EACH(thread, threads->first)
		if (thread->hold == CRASH_HOLD_ASKED)
			crash_thread_complain(thread, "it did not stop in time (state %c)",
					      status_of(threads, thread->tid).state);
}

static const struct crash_fault *fault_of(const struct crash_request *request, pid_t tid)
{
	for (size_t i = 0; i < CRASH_OTHERS; i++)
		if (request->others[i].tid == tid)
			return &request->others[i];
	return request->fault.tid == tid ? &request->fault : NULL;
}

static bool is_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

bool crash_threads_registers(const struct crash_threads *threads, struct crash_thread *thread,
			     mcontext_t *registers)
{
	const struct crash_program *program = threads->program;
	const struct crash_fault *fault = fault_of(&program->request, thread->tid);
	siginfo_t info;

	if (fault) {
		const bool known = crash_program_fault(program, fault, &info, registers);

		*thread->problem = '\0';
		if (!known && !crash_program_is_narrow(program))
			crash_thread_complain(thread, "its registers cannot be read");
		crash_cause_find(&thread->cause, program, &info, known ? registers : NULL);
		return known;
	}
	if (thread->hold != CRASH_HOLD_STOPPED || crash_program_is_narrow(program))
		return false;
	if (!crash_registers_fetch(thread->tid, registers)) {
		crash_thread_complain(thread, "its registers cannot be read: %s", strerror(errno));
		return false;
	}
	/* It was stopped on its way from a fault to the handler. */
	if (is_fault(thread->held_signal) && !ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info))
		crash_cause_find(&thread->cause, program, &info, registers);
	return true;
}

void crash_threads_release(struct crash_threads *threads)
{
	LIST_FOR_EACH(thread, threads->first) {
		if (thread->hold == CRASH_HOLD_ASKED)
			look_at(thread);
		if (thread->hold != CRASH_HOLD_STOPPED)
			continue;
		ptrace(PTRACE_DETACH, thread->tid, NULL, (void *)(intptr_t)thread->held_signal);
		thread->hold = CRASH_HOLD_NONE;
	}
}

static void free_thread(void *thread)
{
	crash_stack_free(&((struct crash_thread *)thread)->stack);
	free(thread);
}

void crash_threads_free(struct crash_threads *threads)
{
	crash_threads_release(threads);
	tdestroy(threads->by_id, free_thread);
}
