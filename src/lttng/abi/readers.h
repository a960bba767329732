/*
 * Which threads are inside a probe, so that a provider can be unloaded under them. Programs built
 * with _LGPL_SOURCE have the two functions below compiled in, so the counter's rules and the three
 * variables are LTTng's. Any thread and signal handlers, unless a function says otherwise.
 */
#pragma once

#include <furrow/abi.h>
#include <stdbool.h>

#include "base/util.h"
#include "shm/layout.h"

/* A counter's lower half is the depth of nesting; the next bit is the phase in which it began. */
#define READER_PHASE (1UL << 4 * sizeof(long))
#define READER_DEPTH (READER_PHASE - 1)

struct reader {
	_Alignas(128) _Atomic unsigned long counter;
	_Atomic int32_t owner; /* A thread id, or zero if the block is free. */
	_Atomic bool stuck;    /* It outlasted a wait, and is not waited for again. */
	/* See scratch.h. The memory passes on to the block's next owner. */
	char *_Atomic scratch;
	_Atomic size_t scratch_used;
};

struct reader_period {
	_Alignas(128) _Atomic unsigned long counter;
};

extern FURROW_EXPORT struct reader_period lttng_ust_urcu_gp;
extern FURROW_EXPORT int lttng_ust_urcu_has_sys_membarrier;
extern FURROW_EXPORT THREAD_LOCAL struct reader *lttng_ust_urcu_reader;

/* Gives the calling thread a block; without memory, one that is shared and has no owner. */
FURROW_EXPORT void lttng_ust_urcu_register(void);

/* Waits for the probes under way in other threads; false if it gave up. Not for signal handlers. */
FURROW_EXPORT bool furrow_lttng_await_readers(void);

static inline struct reader *reader_self(void)
{
	if (UNLIKELY(!lttng_ust_urcu_reader))
		lttng_ust_urcu_register();
	return lttng_ust_urcu_reader;
}

static inline void reader_fence(void)
{
	if (UNLIKELY(!lttng_ust_urcu_has_sys_membarrier))
		atomic_thread_fence(memory_order_seq_cst);
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void reader_enter(void)
{
	struct reader *self = reader_self();
	const unsigned long counter = LOAD(self->counter);

	STORE(self->counter,
	      counter & READER_DEPTH ? counter + 1 : LOAD(lttng_ust_urcu_gp.counter));
	reader_fence();
}

static inline void reader_leave(void)
{
	struct reader *self = lttng_ust_urcu_reader;

	reader_fence();
	STORE(self->counter, LOAD(self->counter) - 1);
}
