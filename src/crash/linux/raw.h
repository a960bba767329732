/*
 * System calls for the signal handler. The C library's wrappers may be cancellation points, or be
 * replaced by a sanitizer's or the program's own.
 */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"

#define RAW_SIGSET_SIZE (_NSIG / 8)

static inline uint64_t raw_time(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline pid_t raw_pid(void)
{
	return (pid_t)syscall(SYS_getpid);
}

static inline pid_t raw_tid(void)
{
	return (pid_t)syscall(SYS_gettid);
}

/* Takes `signal`, which is blocked, if it comes in time. With 0 it only waits. */
static inline void raw_take_signal(int signal, long milliseconds)
{
	const long time[2] = { milliseconds / 1000, milliseconds % 1000 * (long)NS_PER_MS };
	sigset_t set;

	sigemptyset(&set);
	if (signal)
		sigaddset(&set, signal);
	syscall(SYS_rt_sigtimedwait, &set, NULL, time, RAW_SIGSET_SIZE);
}

static inline void raw_set_mask(const sigset_t *mask)
{
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, NULL, RAW_SIGSET_SIZE);
}

static inline void raw_block_all(void)
{
	sigset_t all;

	sigfillset(&all);
	raw_set_mask(&all);
}
