/*
 * Calls around a fork or a change of identity. furrow notices both by itself, so all that is left
 * for them is what a caller can observe: signals are blocked across the fork.
 */
#ifndef FURROW_LTTNG_UST_FORK_H
#define FURROW_LTTNG_UST_FORK_H

#include <signal.h>

#ifdef __cplusplus
extern "C++" {
#endif
#include <furrow/macros.h>
#ifdef __cplusplus
}
#endif

FURROW_INLINE_ void lttng_ust_before_fork(sigset_t *saved_)
{
	sigset_t all_;

	sigfillset(&all_);
	pthread_sigmask(SIG_BLOCK, &all_, saved_);
}

FURROW_INLINE_ void lttng_ust_after_fork_parent(sigset_t *saved_)
{
	pthread_sigmask(SIG_SETMASK, saved_, FURROW_NULL_);
}

FURROW_INLINE_ void lttng_ust_after_fork_child(sigset_t *saved_)
{
	pthread_sigmask(SIG_SETMASK, saved_, FURROW_NULL_);
}

/* clang-format off */
FURROW_INLINE_ void lttng_ust_after_setns(void) {}
FURROW_INLINE_ void lttng_ust_after_unshare(void) {}
FURROW_INLINE_ void lttng_ust_after_setuid(void) {}
FURROW_INLINE_ void lttng_ust_after_setgid(void) {}
FURROW_INLINE_ void lttng_ust_after_seteuid(void) {}
FURROW_INLINE_ void lttng_ust_after_setegid(void) {}
FURROW_INLINE_ void lttng_ust_after_setreuid(void) {}
FURROW_INLINE_ void lttng_ust_after_setregid(void) {}
FURROW_INLINE_ void lttng_ust_after_setresuid(void) {}
FURROW_INLINE_ void lttng_ust_after_setresgid(void) {}
/* clang-format on */

#endif
