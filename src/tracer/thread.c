#include "tracer/thread.h"

#include <furrow/abi.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tracer/pool.h"
#include "tracer/rseq.h"

static struct thread unset;
THREAD_LOCAL struct thread *thread_self = &unset;
_Atomic uintptr_t thread_epoch = THREAD_FIRST_EPOCH;

static struct pool blocks;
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
	return pool_block(&blocks, sizeof(struct thread), index);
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

struct thread *thread_claim(void)
{
	static const struct pool_kind kind = { sizeof(struct thread),
					       offsetof(struct thread, owner), map_wiped_on_fork };
	const int saved = errno;
	struct thread *self = pool_take(&blocks, &kind, true);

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
	STORE(blocks.next, 0);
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
	for (size_t i = 0; i < pool_count(&blocks); i++) {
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
