/*
 * What each thread did when, in bounded memory. The longest slices are kept. Events and the other
 * slices are counted in cells of time, which widen as they fill their budget. One thread at a time.
 */
#pragma once

#include "analysis/activity/activity.h"

enum {
	HTML_MAX_SLICES = 150000,
	HTML_MAX_CELLS = 100000,
	/* Later threads share one more track, which has only cells. */
	HTML_MAX_TRACKS = 8192,
	HTML_MAX_MARKS = 2048,
};

struct html_slice {
	int64_t start;
	uint64_t length;
	uint32_t name;
	uint16_t track, depth;
	uint8_t kind;
	bool is_unbalanced;
};

struct html_cell {
	int64_t start, last; /* Of its events. */
	uint64_t events;
	/* The slices that began here and were not kept: how many, until when, how many deep. */
	uint64_t hidden;
	int64_t until;
	uint16_t depths[ACTIVITY_KINDS];
};

struct html_track {
	struct activity_thread thread;
	struct html_cell *cells; /* In the order of time. */
	uint32_t count, capacity;
};

struct html_mark {
	int64_t start, end;
	uint64_t events, packets; /* That were lost. */
	uint32_t track;		  /* That crashed. */
};

/* Zeroed memory is an empty one. After a failed allocation, `failed` stays set. */
struct html_timeline {
	bool failed, has_begun;
	int64_t begin, end;
	unsigned shift; /* A cell covers at most 2^shift nanoseconds. */
	uint32_t cell_count, track_count, slice_count, loss_count, crash_count;
	uint64_t hidden;
	struct html_track tracks[HTML_MAX_TRACKS + 1];
	struct html_slice slices[HTML_MAX_SLICES];
	struct html_mark losses[HTML_MAX_MARKS], crashes[HTML_MAX_MARKS];
};

/* `thread` is null for loss. */
void html_timeline_item(struct html_timeline *timeline, const struct ctf_item *item,
			const struct activity_thread *thread);
void html_timeline_slice(struct html_timeline *timeline, const struct activity_slice *ended);

/* Sorts the slices by track, kind, depth and time. Nothing may be added afterwards. */
void html_timeline_sort(struct html_timeline *timeline);
void html_timeline_release(struct html_timeline *timeline);
