/* One visit to one ring: reading its records, and putting them into streams. For drain.c. */
#pragma once

#include "drain/drain.h"

enum {
	PASS_WINDOW = 256 << 10
};

struct pass {
	struct drain *drain;
	struct source *source;
	const struct lane *lane;
	struct ctf_trace *trace;
	struct lane_stream **streams;
	const struct stream_class *class; /* Of the stream that the packer is in. */
	struct inspector *inspector;
	bool limit_files;
	bool in_place; /* No writer may touch what is being read, so no window is copied. */
	bool batched;  /* A window also ends where the packer's batch does. */
	bool at_batch_end;
	size_t window_size;
	size_t copy_size;  /* What the drain's window has room for. */
	size_t cut_off;	   /* The size of a record that the last window was too small for. */
	struct gaps *gaps; /* Optional. */
	uint64_t position;
	uint64_t pending_losses; /* To be shown before the next event. */
	uint64_t skipped_blocks;
	bool enlarged, has_turn;
	struct tally *tally;
};

/* Returns the head, having moved the position to the first record that is still there. */
uint64_t pass_find_range(struct pass *pass);

void pass_skip_overwritten(struct pass *pass, uint64_t oldest);

/* Converts one window, and returns false at the head or without memory. */
bool pass_advance(struct pass *pass, uint64_t head);

/* Writes what has been converted, and counts it. */
void pass_flush(struct pass *pass);

void pass_end(struct pass *pass, bool settle);
