/*
 * The library's own memory. It stays out of malloc, which the program may replace, trace, or hold
 * locked across fork. Call with the registry locked.
 */
#pragma once

#include <stddef.h>

/* Zeroed and aligned to 16, or NULL. */
void *heap_alloc(size_t size);
void heap_free(void *memory);
