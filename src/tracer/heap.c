#include "tracer/heap.h"

#include <string.h>
#include <sys/mman.h>

#include "base/util.h"

/* Most blocks are routes. They get close sizes, since each page adds to a program's start. */
enum {
	STEP = 32,
	LARGEST_IN_STEPS = 512,
	LARGEST_SMALL = 8 << 10,
	FIRST_CHUNK = 16 << 10,
	LARGEST_CHUNK = 32 << 10,
};

struct block {
	_Alignas(16) size_t size;
	struct block *next_free;
};

static struct block *free_lists[LARGEST_SMALL / STEP + 1];
static char *chunk;
static size_t chunk_left;

static void *map(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			    -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static struct block *small_block(size_t size)
{
	struct block *block = free_lists[size / STEP];

	if (block) {
		free_lists[size / STEP] = block->next_free;
		return memset(block, 0, size);
	}
	if (chunk_left < size) {
		const size_t chunk_size = chunk ? LARGEST_CHUNK : FIRST_CHUNK;

		/* One call fills it in for much less than a fault for each page. */
		chunk = map(chunk_size, MAP_POPULATE);
		chunk_left = chunk ? chunk_size : 0;
		if (!chunk)
			return NULL;
	}
	block = (void *)chunk;
	chunk += size;
	chunk_left -= size;
	return block;
}

static size_t small_size_for(size_t size)
{
	size_t power = LARGEST_IN_STEPS;

	if (size <= power)
		return round_up(size, STEP);
	while (power < size)
		power *= 2;
	return power;
}

void *heap_alloc(size_t size)
{
	size += sizeof(struct block);
	if (size <= LARGEST_SMALL)
		size = small_size_for(size);

	struct block *block = size > LARGEST_SMALL ? map(size, 0) : small_block(size);
	if (!block)
		return NULL;
	block->size = size;
	return block + 1;
}

void heap_free(void *memory)
{
	if (!memory)
		return;

	struct block *block = (struct block *)memory - 1;
	if (block->size > LARGEST_SMALL) {
		munmap(block, block->size);
		return;
	}
	block->next_free = free_lists[block->size / STEP];
	free_lists[block->size / STEP] = block;
}
