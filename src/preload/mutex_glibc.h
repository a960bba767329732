#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

/* Both members are fixed by glibc's static initialisers and its shared mutexes. */
static inline bool unlock_will_succeed(const pthread_mutex_t *mutex)
{
	const int type_and_protocol = 127;
	const int kind = mutex->__data.__kind & type_and_protocol;

	return kind == PTHREAD_MUTEX_NORMAL || kind == PTHREAD_MUTEX_ADAPTIVE_NP ||
	       __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) == gettid();
}
