/* What the formats share. A failed allocation shows as `out.failed`, which export.c checks. */
#pragma once

#include "analysis/export/export.h"
#include "analysis/export/text.h"

/* What the output has said of a thread. */
struct export_thread {
	bool is_known;
	uint8_t lanes;	  /* A bit for each kind of slice whose lane has been named. */
	uint8_t own_lane; /* The bit of the kind that is shown on the thread itself. */
	int64_t pid;	  /* It never changes, or slices would end elsewhere than they began. */
	int64_t latest[ACTIVITY_KINDS];
	char name[ACTIVITY_NAME_SIZE], process_name[ACTIVITY_NAME_SIZE];
};

struct export_input {
	const char *host;      /* Null if the trace does not say. */
	struct buffer classes; /* A table for the format. */
};

struct exporter {
	const struct export_format *format;
	struct activity *activity;
	const struct ctf_item *item; /* Null at the end. */
	int64_t origin;		     /* The time of the first item. */
	struct buffer out, scratch;
	struct export_tally tally;
	struct export_input *inputs;
	size_t input_count;
	struct buffer threads;
	struct buffer names; /* A table for the format, */
	uint64_t serial;     /* and a counter. */
	bool has_edge;	     /* The item began or ended a slice. */
	int fd, write_error;
	const char *destination;
};

extern const struct export_format export_perfetto, export_chrome, export_folded, export_jsonl,
	export_csv;

/* What the lane of each kind of slice is called. */
extern const char *const export_lanes[ACTIVITY_KINDS];

/* Writes `out` if it is large. No record may be open. */
void export_spill(struct exporter *exporter);

/* An entry of a table that grows as needed, zeroed at first. Null if memory ran out. */
void *export_entry(struct exporter *exporter, struct buffer *table, size_t index, size_t size);

/* `is_news` if it is new, or has another name now. Null if memory ran out. */
struct export_thread *export_thread(struct exporter *exporter, const struct activity_thread *thread,
				    bool *is_news);

/*
 * Slices of different kinds need not nest, so each kind has a lane. Functions or spans, whichever
 * come first, get the thread itself, which is lane 0. `is_new` if the lane has yet to be named.
 */
unsigned export_lane(struct export_thread *thread, enum activity_kind kind, bool *is_new);

/* Whether the item is the event at this edge of a slice, and its fields say more than the name. */
bool export_edge_has_fields(const struct exporter *exporter, const struct activity_slice *slice,
			    bool is_end);

static inline const char *export_event_name(const struct ctf_item *item)
{
	return item->cursor->event->name ?: "<unknown>";
}

static inline const char *export_loss_name(const struct ctf_item *item)
{
	return item->kind == CTF_ITEM_LOST_EVENTS ? "lost_events" : "lost_packets";
}
