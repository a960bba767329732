#include "lttng/abi/readers.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>

#include "lttng/abi/lock.h"

enum {
	CHUNK_READERS = 255,
	PATIENCE_SECONDS = 3,
};

struct chunk {
	struct reader readers[CHUNK_READERS];
	struct chunk *next;
};

struct reader_period lttng_ust_urcu_gp = { 1 };
int lttng_ust_urcu_has_sys_membarrier;
THREAD_LOCAL struct reader *lttng_ust_urcu_reader;

static struct chunk first_chunk;
static struct chunk *_Atomic chunks = &first_chunk;
static struct reader unlisted;
static _Atomic pid_t waiting;

/* The process whose thread ids the blocks hold. Another one after a fork without handlers. */
static pid_t home;

#define FOR_EACH_READER(reader) \
	LIST_FOR_EACH(chunk, LOAD_ACQUIRE(chunks) + 0) \
		for (struct reader *reader = chunk->readers; \
		     reader != chunk->readers + CHUNK_READERS; reader++)

static bool has_ended(int32_t tid)
{
	return tgkill(getpid(), tid, 0) && errno == ESRCH;
}

static struct reader *take_free(int32_t tid)
{
	FOR_EACH_READER(reader) {
		int32_t nobody = 0;

		if (!LOAD(reader->owner) &&
		    atomic_compare_exchange_strong(&reader->owner, &nobody, tid))
			return reader;
	}
	return NULL;
}

/* Threads do not hand their blocks back. Returns whether that freed a good part of them. */
static bool reclaim(void)
{
	size_t count = 0, freed = 0;

	if (getpid() != home)
		return false;
	FOR_EACH_READER(reader) {
		int32_t owner = LOAD(reader->owner);

		count++;
		freed += !owner || (has_ended(owner) &&
				    atomic_compare_exchange_strong(&reader->owner, &owner, 0));
	}
	return freed > count / 4;
}

static bool grow(void)
{
	struct chunk *chunk = mmap(NULL, sizeof(*chunk), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (chunk == MAP_FAILED)
		return false;
	chunk->next = LOAD(chunks);
	while (!atomic_compare_exchange_weak(&chunks, &chunk->next, chunk))
		;
	return true;
}

void lttng_ust_urcu_register(void)
{
	if (lttng_ust_urcu_reader)
		return;

	const int saved = errno;
	const int32_t tid = gettid();
	struct reader *self = take_free(tid);

	for (bool more = true; !self && more; self = take_free(tid))
		more = reclaim() || grow();
	if (self) {
		STORE(self->counter, 0);
		STORE(self->stuck, false);
		STORE(self->scratch_used, 0);
	}
	atomic_signal_fence(memory_order_seq_cst);
	lttng_ust_urcu_reader = self ?: &unlisted;
	errno = saved;
}

static void fence_all_threads(void)
{
	atomic_thread_fence(memory_order_seq_cst);
	if (lttng_ust_urcu_has_sys_membarrier)
		syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

static time_t seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

/* A thread that left a probe by longjmp() or an exception looks as if it were still inside. */
static bool await_reader(struct reader *reader, time_t deadline)
{
	for (;; pause_briefly()) {
		const unsigned long counter = LOAD_ACQUIRE(reader->counter);
		const int32_t owner = LOAD(reader->owner);

		if (!(counter & READER_DEPTH)) {
			STORE(reader->stuck, false);
			return true;
		}
		if (!((counter ^ LOAD(lttng_ust_urcu_gp.counter)) & READER_PHASE) || !owner)
			return true;
		if (reader == lttng_ust_urcu_reader || LOAD(reader->stuck))
			return false;
		if (has_ended(owner))
			return true;
		if (seconds() > deadline)
			STORE(reader->stuck, true);
	}
}

bool furrow_lttng_await_readers(void)
{
	HOLD(waiting);
	const time_t deadline = seconds() + PATIENCE_SECONDS;
	bool all_left = true;

	fence_all_threads();
	/* Twice, since a thread may have read the phase long before it stored it. */
	for (int round = 0; round < 2; round++) {
		atomic_fetch_xor(&lttng_ust_urcu_gp.counter, READER_PHASE);
		FOR_EACH_READER(reader)
			if (LOAD(reader->owner))
				all_left &= await_reader(reader, deadline);
	}
	fence_all_threads();
	return all_left;
}

static void after_fork_in_child(void)
{
	FOR_EACH_READER(reader)
		if (LOAD(reader->owner))
			STORE(reader->owner, reader == lttng_ust_urcu_reader ? gettid() : 0);
	home = getpid();
}

static __attribute__((constructor)) void start(void)
{
	const int saved = errno;

	home = getpid();
	lttng_ust_urcu_has_sys_membarrier =
		!syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
	pthread_atfork(NULL, NULL, after_fork_in_child);
	errno = saved;
}
