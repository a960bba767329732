/*
 * The blocks that are allocated and not yet freed, summed by process and call site. Zeroed memory
 * is ready. One thread at a time.
 */
#pragma once

#include <jansson.h>

#include "analysis/activity/activity.h"
#include "analysis/report/table.h"

/* The fields of an event of the allocator. Those that it lacks are null. */
struct report_allocator_event {
	const struct ctf_field *given, *taken, *size, *count, *result, *caller;
};

struct report_allocations {
	struct report_table blocks, sites;
	uint64_t allocations, frees, bytes;
	uint64_t oldest;     /* No block that is remembered has a lower serial number. */
	uint64_t reused;     /* Addresses that were given twice with no free between. */
	uint64_t late_frees; /* Of unknown blocks, since the first were forgotten. */
	bool has_events, has_frees, lacks_callers, has_guessed_process;
};

/* False if the class is not one of the allocator's. */
bool report_allocator_event(const struct tsdl_class *class, struct report_allocator_event *event);

/* False if memory ran out. */
bool report_allocations_add(struct report_allocations *heap, struct activity *activity,
			    const struct activity_thread *thread,
			    const struct report_allocator_event *event,
			    const struct ctf_cursor *cursor);

void report_allocations_findings(const struct report_allocations *heap,
				 const struct activity *activity, json_t **findings);
void report_allocations_free(struct report_allocations *heap);
