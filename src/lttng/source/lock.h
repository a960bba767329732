/*
 * A lock that needs no fork handler, whose place among libfurrow's could not be chosen: a child
 * takes it over from its parent. What it guards must therefore be whole after every store.
 */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/util.h"

struct hold {
	_Atomic pid_t *lock;
	sigset_t signals;
	int cancel_state;
	int saved_errno;
};

static inline void pause_briefly(void)
{
	nanosleep(&(struct timespec){ 0, 100000 }, NULL);
}

static inline struct hold lock_take(_Atomic pid_t *lock)
{
	struct hold hold = { .lock = lock, .saved_errno = errno };
	const pid_t self = getpid();
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &hold.signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &hold.cancel_state);
	while (atomic_exchange(lock, self) == self)
		pause_briefly();
	return hold;
}

static inline void lock_release(const struct hold *hold)
{
	atomic_store(hold->lock, 0);
	pthread_setcancelstate(hold->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &hold->signals, NULL);
	errno = hold->saved_errno;
}

/* To the end of the scope the thread takes no signal and is not cancelled. Restores errno. */
#define HOLD(lock) \
	__attribute__((cleanup(lock_release), unused)) const struct hold hold_ = lock_take(&(lock))
