/*
 * The findings of one pass over a trace, as a JSON document that docs/analysis.md describes. The
 * caller owns the reader and the activity, so that a page can be made in the same pass. Memory does
 * not grow with the events. One thread at a time.
 */
#pragma once

#include <jansson.h>

#include "analysis/activity/activity.h"

enum {
	REPORT_FORMAT_VERSION = 1,
};

struct report;

/* `is_excerpt` says that only a range of the trace's time is read. Null if memory ran out. */
struct report *report_new(const struct ctf_reader *reader, bool is_excerpt);

#define AUTO_REPORT __attribute__((cleanup(report_free)))
void report_free(struct report **report);

/* Takes each item after activity_feed(). False if memory ran out, here or for a slice. */
bool report_item(struct report *report, struct activity *activity, const struct ctf_item *item,
		 const struct activity_event *event);

/* Takes each slice that ends. */
void report_slice(struct report *report, const struct activity *activity,
		  const struct activity_slice *slice);

/* Tells how many parts of the trace could not be read. Each line is a sentence about one. */
void report_skipped(struct report *report, size_t count, const char *lines);

/* After activity_finish(). Every string in it is valid UTF-8. Null if memory ran out. */
json_t *report_findings(struct report *report, struct activity *activity);
