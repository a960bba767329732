/* Records what the program does with mutexes. */
#include <pthread.h>

#include "preload/helper.h"
#ifdef __GLIBC__
#include "preload/mutex_glibc.h"
#else
#include "preload/mutex_musl.h"
#endif

/* clang-format off */
#define OUTCOME_FIELDS FURROW_POINTER(mutex) FURROW_INT(int, status)

OWN_EVENT(request, "lttng_ust_pthread:pthread_mutex_lock_req", LEVEL_DEBUG_LINE,
	  FURROW_POINTER(mutex))
OWN_EVENT(acquire, "lttng_ust_pthread:pthread_mutex_lock_acq", LEVEL_DEBUG_LINE, OUTCOME_FIELDS)
OWN_EVENT(trylock, "lttng_ust_pthread:pthread_mutex_trylock", LEVEL_DEBUG_LINE, OUTCOME_FIELDS)
OWN_EVENT(unlock, "lttng_ust_pthread:pthread_mutex_unlock", LEVEL_DEBUG_LINE, OUTCOME_FIELDS)
/* clang-format on */

static struct {
	__typeof__(pthread_mutex_lock) *pthread_mutex_lock, *pthread_mutex_trylock,
		*pthread_mutex_unlock;
	__typeof__(pthread_mutex_timedlock) *pthread_mutex_timedlock;
	__typeof__(pthread_mutex_clocklock) *pthread_mutex_clocklock;
} next;

static void prepare(void)
{
	FIND_NEXT(pthread_mutex_lock);
	FIND_NEXT(pthread_mutex_trylock);
	FIND_NEXT(pthread_mutex_unlock);
	FIND_NEXT(pthread_mutex_timedlock);
	FIND_NEXT(pthread_mutex_clocklock);
}

static struct furrow_event *const events[] = { &request_event, &acquire_event, &trylock_event,
					       &unlock_event };
const struct helper helper = { .events = events,
			       .event_count = COUNT_OF(events),
			       .prepare = prepare };

#define NOTE(id, ...) (is_in_tracer(CALLER) ? (void)0 : RECORD(id, CALLER, __VA_ARGS__))

FURROW_EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	NOTE(request, mutex);
	const int status = NEXT(pthread_mutex_lock)(mutex);
	NOTE(acquire, mutex, status);
	return status;
}

FURROW_EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime)
{
	NOTE(request, mutex);
	const int status = NEXT(pthread_mutex_timedlock)(mutex, abstime);
	NOTE(acquire, mutex, status);
	return status;
}

FURROW_EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
					  const struct timespec *abstime)
{
	NOTE(request, mutex);
	const int status = NEXT(pthread_mutex_clocklock)(mutex, clockid, abstime);
	NOTE(acquire, mutex, status);
	return status;
}

FURROW_EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	const int status = NEXT(pthread_mutex_trylock)(mutex);

	NOTE(trylock, mutex, status);
	return status;
}

#if defined(__GLIBC__) && __TIMESIZE == 32
/* The names that programs built with _TIME_BITS=64 call. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
FURROW_EXPORT int __pthread_mutex_timedlock64(pthread_mutex_t *mutex, const void *abstime)
{
	static struct {
		__typeof__(__pthread_mutex_timedlock64) *__pthread_mutex_timedlock64;
	} next;

	NOTE(request, mutex);
	const int status = NEXT(__pthread_mutex_timedlock64)(mutex, abstime);
	NOTE(acquire, mutex, status);
	return status;
}

FURROW_EXPORT int __pthread_mutex_clocklock64(pthread_mutex_t *mutex, clockid_t clockid,
					      const void *abstime)
{
	static struct {
		__typeof__(__pthread_mutex_clocklock64) *__pthread_mutex_clocklock64;
	} next;

	NOTE(request, mutex);
	const int status = NEXT(__pthread_mutex_clocklock64)(mutex, clockid, abstime);
	NOTE(acquire, mutex, status);
	return status;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif

/* Recorded while the mutex is held, or the next owner's event could come first. */
FURROW_EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	if (IS_ON(unlock) && unlock_will_succeed(mutex)) {
		NOTE(unlock, mutex, 0);
		return NEXT(pthread_mutex_unlock)(mutex);
	}

	const int status = NEXT(pthread_mutex_unlock)(mutex);
	NOTE(unlock, mutex, status);
	return status;
}
