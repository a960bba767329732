/*
 * What the library keeps for each thread that traces, and how it learns that none of them still
 * reads an old route. The blocks lie in memory that any kind of fork wipes, so a child never uses
 * its parent's ids. Any thread and signal handlers, unless a function says otherwise.
 */
#pragma once

#include <stdbool.h>

#include "base/util.h"
#include "shm/context.h"
#include "shm/layout.h"

/* The start of the kernel's struct rseq. */
struct rseq_area {
	uint32_t cpu_id_start;
	volatile uint32_t cpu_id; /* Beyond any CPU if the thread is not registered. */
	uint64_t critical_section;
};

enum {
	THREAD_UNSET,
	THREAD_IDLE,
	/* Higher values: inside an event, since that epoch. */
	THREAD_FIRST_EPOCH,
};

struct thread {
	_Alignas(64) _Atomic uintptr_t state;
	struct rseq_area *rseq;
	_Atomic int32_t owner; /* A thread id, or zero if the block is free. */
	uint32_t spare_hint;
	_Alignas(8) struct identity identity; /* Filled in on first use. */
	struct counter_set *_Atomic counters;
};

extern THREAD_LOCAL struct thread *thread_self __attribute__((visibility("hidden")));
extern _Atomic uintptr_t thread_epoch __attribute__((visibility("hidden")));

/* Only for a thread in the state THREAD_IDLE. The fences that these lack are threads_epoch()'s. */
static inline void thread_enter(struct thread *self)
{
	/* Acquire: a thread that sees an epoch must not read a route from before it. */
	STORE(self->state, LOAD_ACQUIRE(thread_epoch));
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void thread_leave(struct thread *self)
{
	atomic_signal_fence(memory_order_seq_cst);
	STORE(self->state, THREAD_IDLE);
}

/* Gives the calling thread a block. NULL if there is no memory for one. */
struct thread *thread_claim(void);

/* Stands in for thread_enter() and thread_leave() in a thread that got no block. */
void thread_enter_unlisted(struct thread *temporary);
void thread_leave_unlisted(void);

void thread_identify(struct thread *self);

static inline const struct identity *thread_identity(struct thread *self)
{
	if (UNLIKELY(!self->identity.pid))
		thread_identify(self);
	return &self->identity;
}

bool thread_has_rseq(void);

/* These three need the registry locked. */

void threads_after_fork(void);

/* Call after unpublishing something. It is unreachable once threads_epoch() has reached the result.
 */
uintptr_t threads_advance(void);

/* The epoch in which the oldest event still under way began. */
uintptr_t threads_epoch(void);

/* Zeroed memory that is zero again in a child process. */
void *map_wiped_on_fork(size_t size);
