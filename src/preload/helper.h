/* What every preload library has: an early start, and the means to stand in for a function. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#include "base/util.h"
#include "tracer/statedump_event.h"

#define CALLER __builtin_return_address(0)

/* Sets `next.NAME` to the definition that this library hides. */
#define FIND_NEXT(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

/* The same, found on first use: an allocator or a sanitizer may call before any constructor. */
#define NEXT(name) \
	({ \
		if (UNLIKELY(!next.name)) \
			FIND_NEXT(name); \
		next.name; \
	})

/* Each library defines this. */
struct helper {
	struct furrow_event *const *events;
	size_t event_count;
	/* Optional. Called once, before any preload library registers its events. */
	void (*prepare)(void);
	/* Optional. Called before the constructors of each library. */
	void (*before_constructors)(void);
};

extern const struct helper helper;

/* Whether this code belongs to libfurrow. Any thread. */
bool is_in_tracer(const void *address);
