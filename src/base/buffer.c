#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

bool buffer_reserve(struct buffer *buffer, size_t more)
{
	if (buffer->failed || more < buffer->capacity - buffer->size)
		return !buffer->failed;

	const size_t least = 256;
	const size_t capacity =
		LARGER(buffer->size + more + 1, LARGER(buffer->capacity * 2, least));
	char *data = realloc(buffer->data, capacity);
	if (!data) {
		buffer->failed = true;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	data[buffer->size] = '\0';
	return true;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
	if (!size || !buffer_reserve(buffer, size))
		return;
	memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	AUTO_FREE char *large = NULL;
	char small[512];

	va_start(arguments, format);
	const int size = vsnprintf(small, sizeof(small), format, arguments);
	va_end(arguments);
	if (size < 0 || ((size_t)size >= sizeof(small) && !(large = malloc((size_t)size + 1)))) {
		buffer->failed = true;
		return;
	}
	if (large) {
		va_start(arguments, format);
		vsnprintf(large, (size_t)size + 1, format, arguments);
		va_end(arguments);
	}
	buffer_append(buffer, large ?: small, (size_t)size);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
