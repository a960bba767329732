/*
 * A block of memory for each thread, without a lock or malloc. Threads do not hand their blocks
 * back, since they may trace until their very last instruction: those of ended threads are found
 * when none is free. Blocks never move. Any thread and signal handlers; may change errno.
 */
#pragma once

#include <stdbool.h>

#include "base/util.h"
#include "shm/layout.h"

enum {
	POOL_CHUNK_BLOCKS = 512,
	POOL_MAX_CHUNKS = 2048,
};

struct pool_kind {
	size_t block_size;
	size_t owner_offset; /* Of an atomic int32_t: a thread id, or zero if the block is free. */
	void *(*map)(size_t size); /* Zeroed memory from mmap(), or NULL. */
};

/* Starts as zeros. */
struct pool {
	_Atomic size_t count, next;
	char *_Atomic chunks[POOL_MAX_CHUNKS];
};

static inline size_t pool_count(struct pool *pool)
{
	return LOAD_ACQUIRE(pool->count);
}

static inline void *pool_block(struct pool *pool, size_t block_size, size_t index)
{
	return LOAD_ACQUIRE(pool->chunks[index / POOL_CHUNK_BLOCKS]) +
	       index % POOL_CHUNK_BLOCKS * block_size;
}

/*
 * A block that the calling thread now owns, as its last owner left it. NULL if there is no memory.
 * `may_reclaim` must be false while living threads own blocks under the ids of another process.
 */
void *pool_take(struct pool *pool, const struct pool_kind *kind, bool may_reclaim);

bool thread_has_ended(int32_t tid);
