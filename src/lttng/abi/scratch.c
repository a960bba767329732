#include "lttng/abi/scratch.h"

static void *map(size_t size)
{
	const int saved = errno;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	errno = saved;
	return memory == MAP_FAILED ? NULL : memory;
}

/* A block without an owner is shared, and gets no stack. */
static bool add_stack(struct reader *reader)
{
	char *none = NULL, *stack = LOAD(reader->owner) ? map(SCRATCH_SIZE) : NULL;

	if (stack && !atomic_compare_exchange_strong(&reader->scratch, &none, stack))
		munmap(stack, SCRATCH_SIZE);
	return stack;
}

/* NOLINTNEXTLINE(misc-no-recursion): once, with a stack. */
void *scratch_take_slowly(struct scratch *scratch, size_t size)
{
	if (!LOAD(scratch->reader->scratch) && add_stack(scratch->reader))
		return scratch_take(scratch, size);

	struct overflow *overflow = map(sizeof(*overflow) + size);
	if (!overflow)
		return NULL;
	*overflow = (struct overflow){ scratch->overflows, sizeof(*overflow) + size };
	scratch->overflows = overflow;
	return overflow + 1;
}

void scratch_unmap(struct overflow *overflows)
{
	while (overflows) {
		struct overflow *gone = TAKE(overflows, overflows->next);

		munmap(gone, gone->size);
	}
}
