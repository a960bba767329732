#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

/* musl's mutex starts with its type, and a futex word that holds the owner of any but the plainest.
 */
static inline bool unlock_will_succeed(const pthread_mutex_t *mutex)
{
	const int type_and_protocol = 15, owner = 0x3fffffff;
	const int *words = (const int *)mutex;

	return (words[0] & type_and_protocol) == PTHREAD_MUTEX_NORMAL ||
	       (__atomic_load_n(&words[1], __ATOMIC_RELAXED) & owner) == gettid();
}
