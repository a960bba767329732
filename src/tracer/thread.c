#include "tracer/thread.h"

#include <furrow/abi.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tracer/rseq.h"

enum {
	CHUNK_THREADS = 512,
	MAX_CHUNKS = 2048,
};

static struct thread unset;
THREAD_LOCAL struct thread *thread_self = &unset;
_Atomic uintptr_t thread_epoch = THREAD_FIRST_EPOCH;

static struct thread *_Atomic chunks[MAX_CHUNKS];
static _Atomic size_t block_count, next_block;
static _Atomic int unlisted_readers;

void *map_wiped_on_fork(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_WIPEONFORK);
	return memory;
}

static struct thread *block_at(size_t index)
{
	return &LOAD_ACQUIRE(chunks[index / CHUNK_THREADS])[index % CHUNK_THREADS];
}

static struct rseq_area *own_rseq_area(void)
{
	static struct rseq_area none = { .cpu_id = UINT32_MAX };
	struct rseq_area *area = rseq_area();

	return area ? area : &none;
}

bool thread_has_rseq(void)
{
	return (int32_t)own_rseq_area()->cpu_id >= 0;
}

bool thread_has_ended(int32_t tid)
{
	return tgkill(getpid(), tid, 0) && errno == ESRCH;
}

/* Threads do not hand their blocks back: they may trace until their very last instruction. */
static size_t free_blocks_of_ended_threads(size_t count)
{
	size_t freed = 0;

	for (size_t i = 0; i < count; i++) {
		int32_t owner = LOAD(block_at(i)->owner);

		freed += !owner || (thread_has_ended(owner) &&
				    atomic_compare_exchange_strong(&block_at(i)->owner, &owner, 0));
	}
	return freed;
}

static bool grow(size_t count)
{
	const size_t size = CHUNK_THREADS * sizeof(struct thread);
	struct thread *none = NULL;
	struct thread *chunk = count / CHUNK_THREADS < MAX_CHUNKS ? map_wiped_on_fork(size) : NULL;

	if (!chunk)
		return false;
	if (!atomic_compare_exchange_strong(&chunks[count / CHUNK_THREADS], &none, chunk))
		munmap(chunk, size);
	atomic_compare_exchange_strong(&block_count, &count, count + CHUNK_THREADS);
	return true;
}

static struct thread *take_block(int32_t tid)
{
	for (;;) {
		const size_t count = LOAD_ACQUIRE(block_count), first = LOAD(next_block);

		for (size_t i = 0; i < count; i++) {
			struct thread *block = block_at((first + i) % count);
			int32_t nobody = 0;

			if (!LOAD(block->owner) &&
			    atomic_compare_exchange_strong(&block->owner, &nobody, tid)) {
				STORE(next_block, (first + i + 1) % count);
				return block;
			}
		}

		const size_t freed = free_blocks_of_ended_threads(count);
		if (freed <= count / 4 && !grow(count) && !freed)
			return NULL;
	}
}

struct thread *thread_claim(void)
{
	const int saved = errno;
	struct thread *self = take_block(gettid());

	if (self) {
		self->rseq = own_rseq_area();
		self->identity.pid = 0;
		STORE(self->counters, NULL);
		STORE(self->state, THREAD_IDLE);
		atomic_signal_fence(memory_order_seq_cst);
		thread_self = self;
	}
	errno = saved;
	return self;
}

void thread_enter_unlisted(struct thread *temporary)
{
	*temporary = (struct thread){ .rseq = own_rseq_area() };
	atomic_fetch_add(&unlisted_readers, 1);
}

void thread_leave_unlisted(void)
{
	atomic_fetch_sub(&unlisted_readers, 1);
}

void thread_identify(struct thread *self)
{
	const int saved = errno;

	memset(self->identity.name, 0, sizeof(self->identity.name));
	prctl(PR_GET_NAME, self->identity.name);
	self->identity.tid = gettid();
	/* The pid marks the rest as known, to a signal handler too. */
	atomic_signal_fence(memory_order_seq_cst);
	self->identity.pid = getpid();
	errno = saved;
}

void furrow_thread_renamed(void)
{
	if (thread_self != &unset)
		thread_self->identity.pid = 0;
}

void threads_after_fork(void)
{
	thread_self = &unset;
	STORE(unlisted_readers, 0);
	STORE(next_block, 0);
}

uintptr_t threads_advance(void)
{
	return atomic_fetch_add(&thread_epoch, 1) + 1;
}

uintptr_t threads_epoch(void)
{
	uintptr_t oldest = LOAD(thread_epoch);

	/* Makes every thread's mark visible, and orders it before that thread's read of a route. */
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) ||
	    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) ||
	    atomic_load(&unlisted_readers))
		return 0;
	for (size_t i = 0; i < LOAD_ACQUIRE(block_count); i++) {
		const uintptr_t state = LOAD_ACQUIRE(block_at(i)->state);
		const int32_t owner = LOAD(block_at(i)->owner);

		if (state >= THREAD_FIRST_EPOCH && state < oldest && owner &&
		    !thread_has_ended(owner))
			oldest = state;
	}
	/* Orders those marks before whatever the caller frees. */
	syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
	return oldest;
}
