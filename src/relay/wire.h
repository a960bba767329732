/* The messages between a sender and a relay, as docs/relay-protocol.md has them. Any thread. */
#pragma once

#include "base/buffer.h"
#include "relay/change.h"
#include "relay/identity.h"

#define WIRE_MAGIC "FURROWRL"

enum {
	WIRE_VERSION = 1,
	WIRE_MAGIC_SIZE = 8,
	WIRE_HEADER_SIZE = CHANGE_HEADER_SIZE,
	WIRE_MAX_HELLO = 4096,
	WIRE_MAX_REFUSAL = 1024,
	WIRE_KEEP_ALIVE_MS = 1000,

	WIRE_BLOCK_HEADER_SIZE = 8,
	WIRE_MAX_BLOCK = 128 << 10,
	WIRE_MAX_EXPANSION = 64,
};

/* These share the header of changes, and stand between them. */
enum wire_kind {
	WIRE_HELLO = 0x100, /* `detail` and `value` are the lowest and highest version spoken. */
	WIRE_ACCEPT,	    /* `detail` is the version, and `value` the position to go on from. */
	WIRE_REFUSE,	    /* The data says why. */
	WIRE_ACKNOWLEDGE,   /* All before the position `value` is durable. */
	WIRE_SYNC,
	WIRE_KEEP_ALIVE,
	WIRE_SKIP, /* The next change has the position `value`: what came before it is lost. */
};

struct wire_header {
	uint32_t size;
	uint16_t kind;
	uint16_t detail;
	uint64_t value;
};

struct wire_hello {
	struct session_identity identity;
	uint64_t oldest;
	uint64_t spool_size;
	bool compress;
};

/* The sizes of a block of a compressed connection. If they are equal, it is stored as it is. */
struct wire_block {
	uint32_t stored;
	uint32_t expanded;
};

void wire_encode_header(const struct wire_header *header, uint8_t bytes[WIRE_HEADER_SIZE]);
struct wire_header wire_decode_header(const uint8_t bytes[WIRE_HEADER_SIZE]);

/* Appends the whole greeting: the magic, the header and the data. */
void wire_encode_hello(const struct wire_hello *hello, struct buffer *greeting);
/* Takes the data alone. */
bool wire_decode_hello(const uint8_t *data, size_t size, struct wire_hello *hello,
		       struct error *error);

void wire_encode_block(const struct wire_block *block, uint8_t bytes[WIRE_BLOCK_HEADER_SIZE]);
bool wire_decode_block(const uint8_t bytes[WIRE_BLOCK_HEADER_SIZE], struct wire_block *block,
		       struct error *error);

/* The clock of both ends' time limits. */
int64_t wire_now_ms(void);
