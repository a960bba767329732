#include "tracer/pool.h"

#include <signal.h>
#include <sys/mman.h>

bool thread_has_ended(int32_t tid)
{
	return tgkill(getpid(), tid, 0) && errno == ESRCH;
}

static _Atomic int32_t *owner_at(struct pool *pool, const struct pool_kind *kind, size_t index)
{
	return (void *)((char *)pool_block(pool, kind->block_size, index) + kind->owner_offset);
}

/* Returns how many are free. */
static size_t reclaim(struct pool *pool, const struct pool_kind *kind, size_t count)
{
	size_t freed = 0;

	for (size_t i = 0; i < count; i++) {
		_Atomic int32_t *owner = owner_at(pool, kind, i);
		int32_t tid = LOAD(*owner);

		freed += !tid ||
			 (thread_has_ended(tid) && atomic_compare_exchange_strong(owner, &tid, 0));
	}
	return freed;
}

static bool grow(struct pool *pool, const struct pool_kind *kind, size_t count)
{
	const size_t size = POOL_CHUNK_BLOCKS * kind->block_size, index = count / POOL_CHUNK_BLOCKS;
	char *none = NULL, *chunk = index < POOL_MAX_CHUNKS ? kind->map(size) : NULL;

	if (!chunk)
		return false;
	if (!atomic_compare_exchange_strong(&pool->chunks[index], &none, chunk))
		munmap(chunk, size);
	atomic_compare_exchange_strong(&pool->count, &count, count + POOL_CHUNK_BLOCKS);
	return true;
}

void *pool_take(struct pool *pool, const struct pool_kind *kind, bool may_reclaim)
{
	const int32_t tid = gettid();

	for (;;) {
		const size_t count = pool_count(pool), first = LOAD(pool->next);

		for (size_t i = 0; i < count; i++) {
			const size_t index = (first + i) % count;
			_Atomic int32_t *owner = owner_at(pool, kind, index);
			int32_t nobody = 0;

			if (!LOAD(*owner) && atomic_compare_exchange_strong(owner, &nobody, tid)) {
				STORE(pool->next, index + 1);
				return pool_block(pool, kind->block_size, index);
			}
		}

		/* Few free blocks would soon call for another search of them all. */
		const size_t freed = may_reclaim ? reclaim(pool, kind, count) : 0;
		if (freed <= count / 4 && !grow(pool, kind, count) && !freed)
			return NULL;
	}
}
