/* The rest of liblttng-ust-common.so.1: what programs and LTTng's own helpers call by name. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "lttng/abi/readers.h"

FURROW_EXPORT void lttng_ust_urcu_read_lock(void)
{
	reader_enter();
}

FURROW_EXPORT void lttng_ust_urcu_read_unlock(void)
{
	reader_leave();
}

FURROW_EXPORT int lttng_ust_urcu_read_ongoing(void)
{
	return (int)(LOAD(reader_self()->counter) & READER_DEPTH);
}

FURROW_EXPORT void lttng_ust_urcu_register_thread(void)
{
	lttng_ust_urcu_register();
}

FURROW_EXPORT void lttng_ust_urcu_synchronize_rcu(void)
{
	furrow_lttng_await_readers();
}

FURROW_EXPORT void *lttng_ust_rcu_dereference_sym(void *pointer)
{
	return pointer;
}

FURROW_EXPORT void *lttng_ust_rcu_set_pointer_sym(void **place, void *value)
{
	__atomic_store_n(place, value, __ATOMIC_RELEASE);
	return value;
}

FURROW_EXPORT void *lttng_ust_rcu_xchg_pointer_sym(void **place, void *value)
{
	return __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST);
}

FURROW_EXPORT void *lttng_ust_rcu_cmpxchg_pointer_sym(void **place, void *old, void *value)
{
	return __sync_val_compare_and_swap(place, old, value);
}

static __thread unsigned cancel_depth;
static __thread int cancel_state;

FURROW_EXPORT int lttng_ust_cancelstate_disable_push(void)
{
	int before;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
	if (!cancel_depth++)
		cancel_state = before;
	return 0;
}

FURROW_EXPORT int lttng_ust_cancelstate_disable_pop(void)
{
	if (!cancel_depth)
		return -1;
	if (!--cancel_depth)
		pthread_setcancelstate(cancel_state, NULL);
	return 0;
}

/* furrow holds no descriptor, so a program may close any. */

FURROW_EXPORT int lttng_ust_add_fd_to_tracker(int fd)
{
	return fd;
}

FURROW_EXPORT void lttng_ust_delete_fd_from_tracker(int fd)
{
	(void)fd;
}

FURROW_EXPORT int lttng_ust_safe_close_fd(int fd, int (*close_one)(int))
{
	return close_one(fd);
}

FURROW_EXPORT int lttng_ust_safe_fclose_stream(FILE *stream, int (*close_one)(FILE *))
{
	return close_one(stream);
}

FURROW_EXPORT int lttng_ust_safe_closefrom_fd(int first, int (*close_one)(int))
{
	(void)close_one;
	/* The caller stands in for the C library's functions, which would lead back here. */
	return (int)syscall(SYS_close_range, first, UINT_MAX, 0);
}

FURROW_EXPORT int lttng_ust_safe_close_range_fd(unsigned first, unsigned last, int flags,
						int (*close_all)(unsigned, unsigned, int))
{
	return close_all(first, last, flags);
}

/* These guard, or prepare, state that furrow does not have. */
#define NOTHING_TO_DO(name) \
	FURROW_EXPORT void name(void) \
	{ \
	}

NOTHING_TO_DO(lttng_ust_common_ctor)
NOTHING_TO_DO(lttng_ust_common_alloc_tls)
NOTHING_TO_DO(lttng_ust_lock_fd_tracker)
NOTHING_TO_DO(lttng_ust_unlock_fd_tracker)
NOTHING_TO_DO(lttng_ust_urcu_before_fork)
NOTHING_TO_DO(lttng_ust_urcu_after_fork_parent)
NOTHING_TO_DO(lttng_ust_urcu_after_fork_child)
