/*
 * The events of this process, and the one lock of the library. The write path never takes it.
 * Any thread but a signal handler.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/*
 * While it holds the lock a thread takes no signal, so that a handler may fork, and cannot be
 * cancelled. Its errno is put back afterwards.
 */
struct registry_guard {
	sigset_t signals;
	int cancel_state;
	int saved_errno;
};

void registry_lock(struct registry_guard *guard);
void registry_unlock(const struct registry_guard *guard);

/*
 * For a crash handler. False if the library has not started in this process, or the lock stays
 * taken for a second: its holder may have crashed too.
 */
bool registry_lock_for_crash(struct registry_guard *guard);

struct identity;

/*
 * For a process that has no events, and stands in for another: joins the sessions of `furrow
 * record` alone, with no thread and no state dump. Call it once.
 */
bool registry_start_as(const struct identity *identity);

/* Takes up whatever the daemons have published. Needs the lock. */
void registry_refresh(bool threaded);
