/*
 * Formats a message of any length without malloc: the caller may be an allocator, or a signal
 * handler that interrupted one. Any thread; keeps errno. Each library includes this in one file,
 * and so shares no symbol with the others when they are linked statically.
 */
#pragma once

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"

enum {
	MESSAGE_ON_STACK = 1024,
	MESSAGE_KEPT_MAPPING = 256 << 10,
	/* Over the largest event. Such a message is counted by its size, and ends in zeros. */
	MESSAGE_MOST_FORMATTED = 8 << 20,
};

struct message {
	const char *text;
	size_t length; /* As printf counts it. */
	size_t size;   /* Up to the first zero byte, which "%c" can write. */
	char *mapping;
	char on_stack[MESSAGE_ON_STACK];
};

/* The mapping of an earlier message, so that most long ones make no system call. */
static char *_Atomic message_kept;

static inline size_t message_mapping_size(const struct message *message)
{
	return LARGER(message->length + 1, MESSAGE_KEPT_MAPPING);
}

static inline bool message_map(struct message *message)
{
	const size_t size = message_mapping_size(message);
	const int saved = errno;
	char *mapping = size == MESSAGE_KEPT_MAPPING ? atomic_exchange(&message_kept, NULL) : NULL;

	if (!mapping)
		mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			       0);
	errno = saved;
	message->mapping = mapping == MAP_FAILED ? NULL : mapping;
	return message->mapping;
}

/* False if there is no memory for it. A format that printf refuses stands for itself. */
__attribute__((format(printf, 2, 0))) static inline bool
message_format(struct message *message, const char *format, va_list arguments)
{
	const int saved = errno;
	va_list copy;

	va_copy(copy, arguments);
	const int length =
		format ? vsnprintf(message->on_stack, MESSAGE_ON_STACK, format, copy) : -1;
	va_end(copy);
	errno = saved; /* For "%m" too. */

	message->mapping = NULL;
	message->text = length < 0 ? format ?: "(null)" : message->on_stack;
	message->length = length < 0 ? strlen(message->text) : (size_t)length;
	if (length >= MESSAGE_ON_STACK) {
		if (!message_map(message))
			return false;
		(void)vsnprintf(message->mapping,
				SMALLER(message->length, MESSAGE_MOST_FORMATTED) + 1, format,
				arguments);
		errno = saved;
		message->text = message->mapping;
	}
	message->size = length >= MESSAGE_MOST_FORMATTED ? message->length : strlen(message->text);
	return true;
}

static inline void message_release(const struct message *message)
{
	const size_t size = message_mapping_size(message);
	char *none = NULL;

	if (message->mapping &&
	    (size != MESSAGE_KEPT_MAPPING ||
	     !atomic_compare_exchange_strong(&message_kept, &none, message->mapping)))
		munmap(message->mapping, size);
}
