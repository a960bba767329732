/* Turns events into the lines that babeltrace2 prints by default. One thread at a time. */
#pragma once

#include "ctf/decoder.h"

/* One run of lines, from any number of traces. Zeroed memory with the options set is ready. */
struct printer {
	bool colour;
	/* Escapes also what babeltrace2 passes: controls in names, C1 controls, broken UTF-8. */
	bool for_terminal;
	/*
	 * Optional, both or neither. The first tells whether a member of this bare name holds
	 * addresses. The second gives the text to show behind one of them, or null.
	 */
	bool (*holds_addresses)(const char *name);
	const char *(*name_address)(void *context, const char *name, uint64_t address);
	void *context;

	bool has_time;
	int64_t time, second;
	char time_of_day[8]; /* Of `second`. */
};

/* What one printer has prepared for the classes of one schema. Zeroed memory is empty. */
struct print_cache {
	struct print_class **classes;
	size_t count;
};

/*
 * Appends the line of the event whose body the cursor has just read. On failure it appends
 * nothing: memory ran out (`out->failed` is set), a floating-point number has neither 32 nor 64
 * bits, or the line would exceed 4 MiB plus 64 bytes for each bit up to the event's end.
 */
bool print_event(struct printer *printer, struct print_cache *cache, struct ctf_cursor *cursor,
		 struct buffer *out);

#define AUTO_PRINT_CACHE __attribute__((cleanup(print_cache_free)))
void print_cache_free(struct print_cache *cache);
