#include "tracer/heap.h"

#include <string.h>
#include <sys/mman.h>

#include "base/util.h"

enum {
	SMALLEST_SHIFT = 5,
	LARGEST_SHIFT = 13,
	CHUNK_SIZE = 64 << 10,
};

struct block {
	_Alignas(16) size_t size;
	struct block *next_free;
};

static struct block *free_lists[LARGEST_SHIFT + 1];
static char *chunk;
static size_t chunk_left;

static void *map(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static struct block *small_block(unsigned shift)
{
	const size_t size = (size_t)1 << shift;
	struct block *block = free_lists[shift];

	if (block) {
		free_lists[shift] = block->next_free;
		return memset(block, 0, size);
	}
	if (chunk_left < size) {
		chunk = map(CHUNK_SIZE);
		chunk_left = chunk ? CHUNK_SIZE : 0;
		if (!chunk)
			return NULL;
	}
	block = (void *)chunk;
	chunk += size;
	chunk_left -= size;
	return block;
}

void *heap_alloc(size_t size)
{
	unsigned shift = SMALLEST_SHIFT;

	size += sizeof(struct block);
	while (shift <= LARGEST_SHIFT && (size_t)1 << shift < size)
		shift++;

	struct block *block = shift > LARGEST_SHIFT ? map(size) : small_block(shift);
	if (!block)
		return NULL;
	block->size = shift > LARGEST_SHIFT ? size : (size_t)1 << shift;
	return block + 1;
}

void heap_free(void *memory)
{
	if (!memory)
		return;

	struct block *block = (struct block *)memory - 1;
	if (block->size > (size_t)1 << LARGEST_SHIFT) {
		munmap(block, block->size);
		return;
	}

	const int shift = __builtin_ctzl(block->size);
	block->next_free = free_lists[shift];
	free_lists[shift] = block;
}
