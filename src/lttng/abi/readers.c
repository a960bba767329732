#include "lttng/abi/readers.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lttng/source/lock.h"
#include "tracer/pool.h"

enum {
	PATIENCE_SECONDS = 3
};

struct reader_period lttng_ust_urcu_gp = { 1 };
int lttng_ust_urcu_has_sys_membarrier;
THREAD_LOCAL struct reader *lttng_ust_urcu_reader;

static struct pool blocks;
static struct reader unlisted;
static _Atomic pid_t waiting;

/* The process whose thread ids the blocks hold. Another one after a fork without handlers. */
static pid_t home;

static struct reader *reader_at(size_t index)
{
	return pool_block(&blocks, sizeof(struct reader), index);
}

/* Not wiped on fork: call sites use their thread's block without asking. */
static void *map(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static const struct pool_kind kind = { sizeof(struct reader), offsetof(struct reader, owner), map };

void lttng_ust_urcu_register(void)
{
	if (lttng_ust_urcu_reader)
		return;

	const int saved = errno;
	struct reader *self = pool_take(&blocks, &kind, getpid() == home);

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
		if (thread_has_ended(owner))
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
		for (size_t i = 0; i < pool_count(&blocks); i++)
			if (LOAD(reader_at(i)->owner))
				all_left &= await_reader(reader_at(i), deadline);
	}
	fence_all_threads();
	return all_left;
}

static void after_fork_in_child(void)
{
	for (size_t i = 0; i < pool_count(&blocks); i++) {
		struct reader *reader = reader_at(i);

		if (LOAD(reader->owner))
			STORE(reader->owner, reader == lttng_ust_urcu_reader ? gettid() : 0);
	}
	STORE(blocks.next, 0);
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
