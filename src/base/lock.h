/* Holds a mutex to the end of the scope. */
#pragma once

#include <pthread.h>

/* A null pointer locks nothing. */
#define HOLD_LOCK(mutex) \
	__attribute__((cleanup(cleanup_unlock), unused)) pthread_mutex_t *const held_ = \
		lock_if_any(mutex)

static inline pthread_mutex_t *lock_if_any(pthread_mutex_t *mutex)
{
	if (mutex)
		pthread_mutex_lock(mutex);
	return mutex;
}

static inline void cleanup_unlock(pthread_mutex_t *const *mutex)
{
	if (*mutex)
		pthread_mutex_unlock(*mutex);
}
