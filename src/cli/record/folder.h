/* The folder that `record` writes its trace to. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "base/error.h"

struct folder {
	char path[PATH_MAX];
	/* How many of the last components of the path did not exist before. */
	size_t made;
	unsigned held_traces; /* A bit for each kind of trace that was there before. */
};

/* Makes `chosen` or, if that is null, a new folder that is named after `command`. */
bool folder_make(struct folder *folder, const char *chosen, const char *command,
		 struct error *error);

/* For a command that never ran: removes the empty trace, and what `folder_make` made. */
void folder_undo(const struct folder *folder);

/* Whether files could be written in a folder that is made when needed. Leaves nothing behind. */
bool folder_try(const char *path, struct error *error);
