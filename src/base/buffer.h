/*
 * Bytes that grow. After a failed allocation a buffer ignores appends and keeps `failed` set, so
 * callers check once, at the end. Zeroed memory is an empty buffer. One thread at a time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct buffer {
	char *data; /* Null, or followed by a terminator. */
	size_t size;
	size_t capacity;
	bool failed;
};

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

/* Makes room for `more` bytes after the present ones. */
bool buffer_reserve(struct buffer *buffer, size_t more);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void buffer_free(struct buffer *buffer);
