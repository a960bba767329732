/*
 * Holds the program's other threads still, so that their stacks do not change and they print
 * nothing into the report. If the helper dies, the kernel lets them go.
 */
#pragma once

#include "crash/helper/cause.h"
#include "crash/helper/stack.h"

enum crash_hold {
	CRASH_HOLD_NONE,
	CRASH_HOLD_ASKED,
	CRASH_HOLD_STOPPED,
	CRASH_HOLD_ENDED,
};

struct crash_thread {
	struct crash_thread *next;
	pid_t tid;
	char name[32];
	enum crash_hold hold;
	int held_signal; /* It was about to get this, and does when it is let go. */
	struct crash_cause cause;
	bool walked;
	bool shown;
	struct crash_stack stack;
	char problem[160]; /* Why frames are missing, or empty. */
};

struct crash_threads {
	const struct crash_program *program;
	struct crash_thread *first; /* The crashed one. */
	struct crash_thread *last;
	void *by_id;
	char problem[160]; /* Why threads are missing, or empty. */
};

/* Lists the threads and asks them to stop, without waiting. False if there is no `first`. */
bool crash_threads_interrupt(struct crash_threads *threads, const struct crash_program *program,
			     uint64_t deadline_ns);

/* Waits for them, and for those that they started meanwhile. */
void crash_threads_settle(struct crash_threads *threads, uint64_t deadline_ns);

/* Where a thread is, or where it crashed, which also sets its cause. Failure sets its problem. */
bool crash_threads_registers(const struct crash_threads *threads, struct crash_thread *thread,
			     mcontext_t *registers);

/* May be called again. */
void crash_threads_release(struct crash_threads *threads);
void crash_threads_free(struct crash_threads *threads);

void crash_thread_complain(struct crash_thread *thread, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
