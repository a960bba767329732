/*
 * Spreads one round of draining over threads, when several rings are busy. The recorder lists the
 * lanes, and then it and its helpers each take the next one until none is left. So a lane has one
 * thread at a time, and helpers work only within crew_drain(): whatever else the recorder does, it
 * does alone. Helpers come when they are needed and go when they are not. The recorder's thread.
 */
#pragma once

#include "drain/drain.h"
#include "drain/sources.h"

/* Zeroed memory is a crew without helpers. */
struct crew {
	struct helper_logs *logs; /* Null until there has been a helper. */
	struct crew_helper *helpers[JOURNAL_HELPERS];
	uint32_t helper_count;
	uint64_t last_needed;
	uint64_t next_hiring; /* After that has failed. */

	struct buffer jobs;
	uint64_t total_fill, largest_fill;
	_Atomic size_t next_job;
};

void crew_add_lane(struct crew *crew, struct source *source, struct lane *lane, uint64_t fill,
		   enum drain_depth depth);

/*
 * Drains the lanes that were added and sets their `with_crew`, unless one thread is enough for them
 * or no other can be had. Forgets them either way.
 */
void crew_drain(struct crew *crew, struct sources *sources, struct drain *lead);

/* Ends the helpers, if they have had no work for a second or if `now` says so. */
void crew_rest(struct crew *crew, bool now);

void crew_free(struct crew *crew);
