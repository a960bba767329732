#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

bool buffer_reserve(struct buffer *buffer, size_t more)
{
	if (buffer->failed || more < buffer->capacity - buffer->size)
		return !buffer->failed;

	const size_t capacity = LARGER(buffer->size + more + 1, buffer->capacity * 2);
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
	char *text;

	va_start(arguments, format);
	const int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0) {
		buffer->failed = true;
		return;
	}
	buffer_append(buffer, text, (size_t)size);
	free(text);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
