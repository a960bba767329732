/*
 * Turns a probe's location, as the user typed it, into places in the kernel's syntax. A place is
 * rebuilt from numbers and from harmless characters, so it is always one word. Any thread.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
	KERNEL_PROBE_MAX_PLACES = 1024,
};

struct kernel_places {
	struct buffer words; /* Each is followed by a newline. */
	unsigned count;
	int file; /* The words may name this descriptor. */
};

#define KERNEL_NO_PLACES ((struct kernel_places){ .file = -1 })
#define AUTO_PLACES __attribute__((cleanup(kernel_places_free)))

/* SYMBOL, SYMBOL+OFFSET or ADDRESS. With `function`, the place must be the start of one. */
bool kernel_places_in_kernel(const char *location, bool function, struct kernel_places *places,
			     struct error *error);

/* [elf:]PATH:SYMBOL or sdt:PATH:PROVIDER:NAME. One name may stand for several places. */
bool kernel_places_in_file(const char *location, struct kernel_places *places, struct error *error);

void kernel_places_free(struct kernel_places *places);
