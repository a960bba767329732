/*
 * The handler that a signal had before ours. One that reports and exits must run after our report,
 * or there is none. One that repairs the fault, as a virtual machine's does, must run before it,
 * or the report is false. Async-signal-safe, but for crash_earlier_set().
 */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

struct crash_earlier {
	struct sigaction action;
	/* Faults in this range of code are those of the runtime that the handler belongs to. */
	uintptr_t runtime_start;
	uintptr_t runtime_size;
	atomic_bool spent;    /* By SA_RESETHAND. */
	atomic_bool reported; /* So if the signal comes again, the program survived it. */
	atomic_uint failures; /* In a row, to repair a fault. */
};

void crash_earlier_set(struct crash_earlier *earlier, const struct sigaction *action);

/* Whether it is a function. */
bool crash_earlier_exists(const struct crash_earlier *earlier);

/* Whether the program is likely to go on after this signal. */
bool crash_earlier_goes_first(const struct crash_earlier *earlier, const siginfo_t *info,
			      const ucontext_t *context);

/* Calls it as the kernel would, and blocks every signal again. True if the program can go on. */
bool crash_earlier_call(struct crash_earlier *earlier, siginfo_t *info, ucontext_t *context,
			bool first);
