#include "relay/wire.h"

#include <endian.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"

enum {
	FLAG_ZSTD = 1
};

/* Four terminated strings follow it. */
struct hello_start {
	uint8_t secret[SESSION_SECRET_SIZE];
	uint64_t oldest;
	uint64_t spool_size;
	uint64_t live_timer_us;
	uint64_t flags;
};

_Static_assert(sizeof(struct wire_header) == WIRE_HEADER_SIZE, "the header has no padding");
_Static_assert(sizeof(struct wire_block) == WIRE_BLOCK_HEADER_SIZE, "the header has no padding");

void wire_encode_header(const struct wire_header *header, uint8_t bytes[WIRE_HEADER_SIZE])
{
	const struct wire_header encoded = { htole32(header->size), htole16(header->kind),
					     htole16(header->detail), htole64(header->value) };

	memcpy(bytes, &encoded, sizeof(encoded));
}

struct wire_header wire_decode_header(const uint8_t bytes[WIRE_HEADER_SIZE])
{
	struct wire_header encoded;

	memcpy(&encoded, bytes, sizeof(encoded));
	return (struct wire_header){ le32toh(encoded.size), le16toh(encoded.kind),
				     le16toh(encoded.detail), le64toh(encoded.value) };
}

void wire_encode_hello(const struct wire_hello *hello, struct buffer *greeting)
{
	const struct session_identity *identity = &hello->identity;
	const char *const texts[] = { identity->hostname, identity->name, identity->folder,
				      identity->base_path };
	struct hello_start start = { .oldest = htole64(hello->oldest),
				     .spool_size = htole64(hello->spool_size),
				     .live_timer_us = htole64(identity->live_timer_us),
				     .flags = htole64(hello->compress ? FLAG_ZSTD : 0) };
	struct wire_header header = { sizeof(start), WIRE_HELLO, WIRE_VERSION, WIRE_VERSION };
	uint8_t encoded[WIRE_HEADER_SIZE];

	memcpy(start.secret, identity->secret, sizeof(start.secret));
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		header.size += strlen(texts[i]) + 1;
	wire_encode_header(&header, encoded);

	buffer_append(greeting, WIRE_MAGIC, WIRE_MAGIC_SIZE);
	buffer_append(greeting, encoded, sizeof(encoded));
	buffer_append(greeting, &start, sizeof(start));
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		buffer_append(greeting, texts[i], strlen(texts[i]) + 1);
}

bool wire_decode_hello(const uint8_t *data, size_t size, struct wire_hello *hello,
		       struct error *error)
{
	struct session_identity *identity = &hello->identity;
	const struct {
		const char *what;
		char *text;
		size_t room;
	} fields[] = {
		{ "host name", identity->hostname, sizeof(identity->hostname) },
		{ "session name", identity->name, sizeof(identity->name) },
		{ "folder", identity->folder, sizeof(identity->folder) },
		{ "path", identity->base_path, sizeof(identity->base_path) },
	};
	struct hello_start start;

	if (size < sizeof(start))
		return fail(error, "protocol", "the greeting is too short");
	memcpy(&start, data, sizeof(start));
	if (le64toh(start.flags) & ~(uint64_t)FLAG_ZSTD)
		return fail(error, "protocol",
			    "the sender asks for a feature that this relay lacks");
	*hello = (struct wire_hello){ .identity.live_timer_us = le64toh(start.live_timer_us),
				      .oldest = le64toh(start.oldest),
				      .spool_size = le64toh(start.spool_size),
				      .compress = le64toh(start.flags) & FLAG_ZSTD };
	memcpy(identity->secret, start.secret, sizeof(start.secret));

	size_t at = sizeof(start);
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		const size_t length = strnlen((const char *)data + at, size - at);

		if (length == size - at)
			return fail(error, "protocol", "the greeting has no %s", fields[i].what);
		if (length >= fields[i].room)
			return fail(error, "protocol", "the %s is longer than %zu bytes",
				    fields[i].what, fields[i].room - 1);
		memcpy(fields[i].text, data + at, length);
		at += length + 1;
	}
	return true;
}

void wire_encode_block(const struct wire_block *block, uint8_t bytes[WIRE_BLOCK_HEADER_SIZE])
{
	const struct wire_block encoded = { htole32(block->stored), htole32(block->expanded) };

	memcpy(bytes, &encoded, sizeof(encoded));
}

bool wire_decode_block(const uint8_t bytes[WIRE_BLOCK_HEADER_SIZE], struct wire_block *block,
		       struct error *error)
{
	memcpy(block, bytes, sizeof(*block));
	*block = (struct wire_block){ le32toh(block->stored), le32toh(block->expanded) };
	if (!block->stored || block->stored > block->expanded || block->expanded > WIRE_MAX_BLOCK)
		return fail(error, "protocol", "a compressed block has the wrong size");
	if (block->expanded > block->stored * WIRE_MAX_EXPANSION)
		return fail(error, "protocol", "a compressed block expands more than %d times",
			    WIRE_MAX_EXPANSION);
	return true;
}

int64_t wire_now_ms(void)
{
	return (int64_t)(os_monotonic_ns() / NS_PER_MS);
}
