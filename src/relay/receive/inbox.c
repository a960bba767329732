#include "relay/receive/inbox.h"

#include <string.h>
#include <sys/mman.h>

#include "base/util.h"
#include "relay/wire.h"

enum {
	/* Small messages are read many at a time. */
	BATCH = 128 << 10,
	/* A message of this size is read only to its end, so that little has to be moved after. */
	LARGE = 16 << 10,
	/* Memory up to here is kept between messages: to fault it in again costs more than a copy.
	 */
	KEPT = 1280 << 10,
};

static void region_free(struct region *region)
{
	if (region->memory)
		munmap(region->memory, region->capacity);
	*region = (struct region){ 0 };
}

/* Moves the bytes to the front, and has room for `size` in all, which is at least their count. */
static bool region_prepare(struct region *region, size_t size, struct error *error)
{
	if (region->start) {
		region->end -= region->start;
		memmove(region->memory, region->memory + region->start, region->end);
		region->start = 0;
	}

	const size_t capacity = round_up(size, BATCH);
	if (capacity == region->capacity ||
	    (capacity < region->capacity && region->capacity <= KEPT))
		return true;

	/* Unlike the heap's, these pages cost nothing until they are written, and do go back. */
	void *memory = region->memory
			       ? mremap(region->memory, region->capacity, capacity, MREMAP_MAYMOVE)
			       : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return fail_memory(error);
	region->memory = memory;
	region->capacity = capacity;
	return true;
}

static bool receive(struct inbox *inbox, struct region *region, size_t wanted, int timeout_ms,
		    struct error *error)
{
	const size_t limit = wanted < LARGE ? BATCH : wanted + WIRE_HEADER_SIZE;

	if (!region_prepare(region, limit, error))
		return false;

	const ssize_t count = link_read_some(inbox->link, region->memory + region->end,
					     limit - region->end, timeout_ms, error);
	if (!count) {
		inbox->ended = true;
		return fail(error, "closed", "the sender closed the connection");
	}
	region->end += (size_t)LARGER(count, 0);
	return count > 0;
}

static bool expand(struct inbox *inbox, const struct wire_block *block, const uint8_t *stored,
		   uint8_t *expanded, struct error *error)
{
	if (block->stored == block->expanded) {
		memcpy(expanded, stored, block->stored);
		return true;
	}
	if (!inbox->zstd && !(inbox->zstd = ZSTD_createDCtx()))
		return fail_memory(error);

	/* Padding may follow the frame. In one step, zstd needs no window but the destination. */
	size_t result = ZSTD_findFrameCompressedSize(stored, block->stored);
	if (!ZSTD_isError(result))
		result =
			ZSTD_decompressDCtx(inbox->zstd, expanded, block->expanded, stored, result);
	if (result != block->expanded)
		return fail(error, "protocol", "a compressed block is damaged: %s",
			    ZSTD_isError(result) ? ZSTD_getErrorName(result) : "it is too short");
	return true;
}

bool inbox_fill(struct inbox *inbox, size_t wanted, int timeout_ms, struct error *error)
{
	struct region *messages = &inbox->messages, *blocks = &inbox->blocks;
	const size_t held = blocks->end - blocks->start;
	struct wire_block block = { 0 };

	if (!inbox->compressed)
		return receive(inbox, messages, wanted, timeout_ms, error);

	if (held >= WIRE_BLOCK_HEADER_SIZE &&
	    !wire_decode_block(blocks->memory + blocks->start, &block, error))
		return false;

	const size_t whole = WIRE_BLOCK_HEADER_SIZE + block.stored;
	if (held < whole)
		return receive(inbox, blocks, whole, timeout_ms, error);
	if (!region_prepare(messages, wanted + WIRE_MAX_BLOCK, error) ||
	    !expand(inbox, &block, blocks->memory + blocks->start + WIRE_BLOCK_HEADER_SIZE,
		    messages->memory + messages->end, error))
		return false;
	blocks->start += whole;
	messages->end += block.expanded;
	return true;
}

static void region_rest(struct region *region)
{
	if (region->start == region->end && region->capacity > BATCH)
		region_free(region);
}

void inbox_rest(struct inbox *inbox)
{
	region_rest(&inbox->messages);
	region_rest(&inbox->blocks);
	ZSTD_freeDCtx(TAKE(inbox->zstd, NULL));
}

void inbox_free(struct inbox *inbox)
{
	region_free(&inbox->messages);
	region_free(&inbox->blocks);
	ZSTD_freeDCtx(TAKE(inbox->zstd, NULL));
}
