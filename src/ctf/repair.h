/* Makes the torn traces under a folder readable. docs/repair.md has the rules. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* What became of one file. */
struct repair_tally {
	bool changed;
	uint64_t events;  /* Kept. */
	uint64_t mended;  /* Packets that were cut short, or whose times were corrected. */
	uint64_t packets; /* Dropped, like the rest. A stretch of unknown content counts as one. */
	uint64_t files, bytes, declarations;
};

struct repair {
	const char *input;
	const char *output; /* An absolute path, or null to change the input. */
	/* Hears of each file that is changed or dropped. False is for want of memory. */
	bool (*note)(void *context, const char *path, const char *reason,
		     const struct repair_tally *tally);
	void *context;
	unsigned traces;
	struct repair_tally total;
};

/* Writes nothing unless it understands every trace. */
bool repair_traces(struct repair *repair, struct error *error);
