/*
 * Memory for the length of one event, without malloc: a stack for each thread, on which events may
 * nest, and mappings for what does not fit there. Any thread and signal handlers; keeps errno.
 */
#pragma once

#include <sys/mman.h>

#include "lttng/abi/readers.h"

#define SCRATCH_SIZE (256 * KIB)

struct overflow {
	_Alignas(16) struct overflow *next;
	size_t size;
};

struct scratch {
	struct reader *reader;
	size_t mark;
	struct overflow *overflows;
};

void *scratch_take_slowly(struct scratch *scratch, size_t size);
void scratch_unmap(struct overflow *overflows);

static inline struct scratch scratch_open(void)
{
	struct reader *reader = reader_self();

	return (struct scratch){ reader, LOAD(reader->scratch_used), NULL };
}

/* Aligned to 16, or NULL. */
static inline void *scratch_take(struct scratch *scratch, size_t size)
{
	struct reader *reader = scratch->reader;
	char *stack = LOAD(reader->scratch);
	const size_t used = LOAD(reader->scratch_used);

	if (UNLIKELY(!stack || size > SCRATCH_SIZE - used))
		return scratch_take_slowly(scratch, size);
	STORE(reader->scratch_used, used + round_up(size, 16));
	atomic_signal_fence(memory_order_seq_cst);
	return stack + used;
}

/* By value, since it may lie in the memory that it releases. */
static inline void scratch_close(struct scratch scratch)
{
	atomic_signal_fence(memory_order_seq_cst);
	STORE(scratch.reader->scratch_used, scratch.mark);
	if (UNLIKELY(scratch.overflows))
		scratch_unmap(scratch.overflows);
}
