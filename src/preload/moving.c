#include "preload/moving.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "base/util.h"

enum {
	SLOT_BITS = 12,
	SPINS = 2000,
	NAPS = 2000,
	NAP_NS = 50000
};

static _Atomic(const void *) slots[1 << SLOT_BITS];

static _Atomic(const void *) *slot_of(const void *block)
{
	return &slots[(uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
}

static void wait_until_gone(_Atomic(const void *) *slot, const void *block)
{
	const int saved_errno = errno;

	for (int i = 0; i < SPINS + NAPS && atomic_load(slot) == block; i++)
		if (i >= SPINS) /* nanosleep() would be a cancellation point. */
			syscall(SYS_nanosleep, (long[]){ 0, NAP_NS }, NULL);
	atomic_compare_exchange_strong(slot, &block, NULL);
	errno = saved_errno;
}

void moving_begin(const void *block)
{
	_Atomic(const void *) *slot = slot_of(block);

	for (const void *other = NULL;
	     block && !atomic_compare_exchange_strong(slot, &other, block); other = NULL)
		wait_until_gone(slot, other);
}

void moving_end(const void *block)
{
	if (block)
		atomic_compare_exchange_strong(slot_of(block), &block, NULL);
}

void moving_await(const void *block)
{
	if (UNLIKELY(block && atomic_load(slot_of(block)) == block))
		wait_until_gone(slot_of(block), block);
}
