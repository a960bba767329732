/* What the relay remembers of a session: one small text file, named by its key. Any thread. */
#pragma once

#include <stdint.h>

#include "relay/store/tree.h"

enum {
	RECORD_KEY_SIZE = 65
};

struct progress {
	uint64_t position; /* All before it is on the disk. */
	uint64_t reach;	   /* No change that starts here or later has touched a file. */
	bool ended;
};

bool record_is_key(const char *name);

/* The code is "version" if a later relay wrote it, and "damaged" if it makes no sense. */
bool record_read(int state, const char *key, struct progress *progress,
		 char folder[TREE_FOLDER_SIZE], struct error *error);

/* Returns a descriptor for record_update(). Both are durable, and set errno if they fail. */
int record_open(int state, const char *key, const struct progress *progress, const char *folder);
bool record_update(int fd, const struct progress *progress);
