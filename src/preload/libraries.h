/* Which images are loaded, as far as the trace knows. Any thread; errno is kept. */
#pragma once

#include "preload/helper.h"
#include "tracer/statedump_image.h"

/* Asks for a description of the image that holds `address`. */
struct inquiry {
	uintptr_t address;
	void (*answer)(const struct image *image, const void *context);
	const void *context;
};

/* The events lttng_ust_lib:*. */
enum {
	LIBRARY_EVENT_COUNT = 4
};
extern struct furrow_event *const library_events[LIBRARY_EVENT_COUNT];

/* Takes note of what is there at the start, which the state dump describes. */
void libraries_start(void);

/* Records what was loaded and unloaded since the last call. `inquiry` is optional. */
void libraries_update(const void *ip, const struct inquiry *inquiry);

/* Zero if no known image holds the address. */
uintptr_t libraries_base_of(uintptr_t address);
