/*
 * The sections that are made of slices: functions, spans, lock waits, system calls and time off the
 * CPU. Zeroed memory with a `budget` is ready. One thread at a time.
 */
#pragma once

#include <jansson.h>

#include "analysis/activity/activity.h"
#include "analysis/report/table.h"

struct report_timings {
	struct report_timing *by_name;
	size_t capacity;
	size_t budget; /* The bytes that histograms may still take. */
	struct report_table errors, threads;
};

/* False if memory ran out. */
bool report_timings_add(struct report_timings *timings, const struct activity *activity,
			const struct activity_slice *slice);

void report_timings_findings(const struct report_timings *timings, const struct activity *activity,
			     json_t **findings);
void report_timings_free(struct report_timings *timings);
