/*
 * Appends numbers and text to a buffer, quickly and without its terminator. What is appended as
 * text is always UTF-8: a byte that is not becomes U+FFFD.
 */
#pragma once

#include "analysis/fields.h"
#include "analysis/print_value.h"
#include "base/util.h"

/* Where `size` more bytes may go, or null. export_end() says how far they went. */
static inline char *export_room(struct buffer *out, size_t size)
{
	return LIKELY(out->capacity - out->size > size) || buffer_reserve(out, size)
		       ? out->data + out->size
		       : NULL;
}

static inline void export_end(struct buffer *out, const char *end)
{
	out->size = end - out->data;
}

static inline void export_bytes(struct buffer *out, const void *data, size_t size)
{
	char *at = export_room(out, size);

	if (at && size)
		export_end(out, mempcpy(at, data, size));
}

static inline void export_literal(struct buffer *out, const char *text)
{
	export_bytes(out, text, strlen(text));
}

static inline void export_unsigned(struct buffer *out, uint64_t number)
{
	char *at = export_room(out, PRINT_MAX_NUMBER);

	if (at)
		export_end(out, print_decimal(at, number));
}

static inline void export_signed(struct buffer *out, int64_t number)
{
	if (number < 0)
		export_literal(out, "-");
	export_unsigned(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* Enough digits to read a finite number of 32 or 64 bits back, with a point or an exponent. */
void export_real(struct buffer *out, double real, unsigned bits);

/* What takes the place of an ASCII or C1 character, in up to six bytes. Returns their end. */
typedef char *export_escaper(char *to, uint8_t character);

/* `escape` gets the controls, the two ASCII characters in `special`, and nothing else. */
void export_text(struct buffer *out, const char *text, size_t length, const char special[2],
		 export_escaper *escape);

/* With nothing escaped. */
void export_utf8(struct buffer *out, const char *text, size_t length);
