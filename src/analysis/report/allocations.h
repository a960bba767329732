/*
 * The blocks that are allocated and not yet freed, summed by process and call site. Zeroed memory
 * is ready. One thread at a time.
 */
#pragma once

#include <jansson.h>

#include "analysis/activity/activity.h"
#include "analysis/activity/table.h"
#include "analysis/report/table.h"

/* The fields of an event of the allocator. Those that it lacks are null. */
struct report_allocator_event {
	const struct ctf_field *given, *taken, *size, *count, *result, *caller;
};

/* What one event does to an address space. An address of zero is none. */
struct report_heap_change {
	uint64_t taken, given, size;
	uint32_t space, site;
};

struct report_allocations {
	struct report_table blocks;
	/* A ring, in which changes wait until their rows of `blocks` are in the cache. */
	struct report_heap_change waiting[8];
	uint32_t turn;
	struct report_site *sites;
	uint32_t site_count, site_capacity;
	struct activity_table site_numbers; /* By address space and name: the index, plus one. */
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

void report_allocations_findings(struct report_allocations *heap, const struct activity *activity,
				 json_t **findings);
void report_allocations_free(struct report_allocations *heap);
