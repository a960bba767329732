/*
 * All rings of a session. Applications add files to its folder at any time, and this finds them.
 * The recorder's thread only, but for `channels`, to which others append.
 */
#pragma once

#include <time.h>

#include "daemon/source.h"

struct sources {
	char *folder;
	const char *output; /* Null if events stay in the rings. */
	struct ctf_origin origin;
	struct recorded_channel *_Atomic channels;
	struct schema *schemas;
	struct source *first;
	struct timespec folder_changed;
	bool scan_again;
};

/* Without `thorough`, only if the folder looks changed. Returns whether it was read. */
bool sources_scan(struct sources *sources, bool thorough);

void sources_free(struct sources *sources);
