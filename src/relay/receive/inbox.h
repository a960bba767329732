/*
 * What a sender has sent and the relay has not yet used, expanded if it came compressed. A message
 * is used where it was received, and takes memory only as its bytes arrive. One thread.
 */
#pragma once

#include <stdint.h>
#include <zstd.h>

#include "relay/net/link.h"

/* Bytes from `start` to `end` of a mapping. */
struct region {
	uint8_t *memory;
	size_t capacity, start, end;
};

/* Zeroed memory with `link` set is an empty one. */
struct inbox {
	struct link *link;
	bool compressed; /* May be set while it is empty. */
	bool ended;	 /* The sender has closed the connection. */
	struct region messages, blocks;
	ZSTD_DCtx *zstd;
};

static inline const uint8_t *inbox_data(const struct inbox *inbox)
{
	return inbox->messages.memory + inbox->messages.start;
}

static inline size_t inbox_size(const struct inbox *inbox)
{
	return inbox->messages.end - inbox->messages.start;
}

static inline void inbox_take(struct inbox *inbox, size_t size)
{
	inbox->messages.start += size;
}

/*
 * Receives once, towards a message of `wanted` bytes, which is more than it holds. That may add
 * nothing yet. The code is "timeout" if nothing came, and "protocol" if it was malformed.
 */
bool inbox_fill(struct inbox *inbox, size_t wanted, int timeout_ms, struct error *error);

/* Gives back the memory that holds nothing. */
void inbox_rest(struct inbox *inbox);
void inbox_free(struct inbox *inbox);
