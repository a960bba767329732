/* Puts the events of a tail's stream in order of time, and makes a line of each. */
#pragma once

#include "analysis/print.h"
#include "base/buffer.h"
#include "control/tail_stream.h"

/* Zeroed memory with `deliver` set is ready. */
struct merge {
	/* The line ends with its newline, and the time is in nanoseconds since 1970. */
	void (*deliver)(struct merge *merge, const struct buffer *line, int64_t time);
	struct printer printer;
	uint64_t unprintable; /* Events that made no line. The owner clears this. */

	struct merged_trace *traces;
	struct buffer heap; /* Of struct waiting_event, with the earliest first. */
	uint64_t arrivals;
	size_t held_bytes;
	struct buffer line;
};

/* Passes over the kinds of frame that are not about events. */
bool merge_take(struct merge *merge, struct tail_frame frame, const char *payload,
		struct error *error);

/* Delivers the events up to that time. */
void merge_release(struct merge *merge, uint64_t time);

void merge_free(struct merge *merge);
