/* Appends the fields of Protocol Buffers messages to a buffer. */
#pragma once

#include "analysis/export/text.h"

enum {
	PROTOBUF_VARINT = 0,
	PROTOBUF_FIXED64 = 1,
	PROTOBUF_BYTES = 2,
	PROTOBUF_MAX_VARINT = 10,
};

static inline char *protobuf_varint(char *to, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*to++ = (char)(number | 0x80);
	*to++ = (char)number;
	return to;
}

static inline void protobuf_tagged(struct buffer *out, unsigned field, unsigned type,
				   uint64_t number)
{
	char *at = export_room(out, (size_t)2 * PROTOBUF_MAX_VARINT);

	if (at)
		export_end(out, protobuf_varint(protobuf_varint(at, field << 3 | type), number));
}

/* For every integer type but the sint and fixed ones. */
static inline void protobuf_number(struct buffer *out, unsigned field, uint64_t number)
{
	protobuf_tagged(out, field, PROTOBUF_VARINT, number);
}

static inline void protobuf_double(struct buffer *out, unsigned field, double real)
{
	char *at = export_room(out, PROTOBUF_MAX_VARINT + sizeof(real));
	uint64_t bits;

	if (!at)
		return;
	memcpy(&bits, &real, sizeof(bits));
	at = protobuf_varint(at, field << 3 | PROTOBUF_FIXED64);
	for (size_t i = 0; i < sizeof(bits); i++, bits >>= 8)
		*at++ = (char)bits;
	export_end(out, at);
}

/* Begins a message within another. Returns what protobuf_close() needs. */
static inline size_t protobuf_open(struct buffer *out, unsigned field)
{
	protobuf_tagged(out, field, PROTOBUF_BYTES, 0);
	return out->size;
}

/* One byte was left for the length, which is enough for most. */
static inline void protobuf_close(struct buffer *out, size_t start)
{
	const size_t size = out->size - start;
	char length[PROTOBUF_MAX_VARINT];
	const size_t more = protobuf_varint(length, size) - length - 1;

	if (!export_room(out, more) || out->failed)
		return;
	if (UNLIKELY(more)) {
		memmove(out->data + start + more, out->data + start, size);
		memcpy(out->data + start, length + 1, more);
		out->size += more;
	}
	out->data[start - 1] = length[0];
}

static inline void protobuf_text(struct buffer *out, unsigned field, const char *text,
				 size_t length)
{
	const size_t start = protobuf_open(out, field);

	export_utf8(out, text, length);
	protobuf_close(out, start);
}

static inline void protobuf_string(struct buffer *out, unsigned field, const char *text)
{
	protobuf_text(out, field, text, strlen(text));
}
