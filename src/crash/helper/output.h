/* The program's standard error, which may be closed, full, or read by a thread that we stopped. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct crash_output {
	struct buffer pending; /* Whole lines. */
	uint64_t deadline_ns;  /* Nothing waits for a reader past this. */
	void (*stalled)(void *context);
	void *context;
};

/* Waits a while for the reports of other processes that share standard error to end. */
void crash_output_take_turn(uint64_t deadline_ns);

/* Adds `prefix` and one line, escaped for a terminal. */
void crash_output_line(struct crash_output *output, const char *prefix, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Writes what is pending, or drops it. */
void crash_output_flush(struct crash_output *output);
