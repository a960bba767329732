/*
 * The files and folders that a session has touched since its last sync. A few of the files stay
 * open. Zeroed memory is an empty set. One thread at a time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
	UNSYNCED_MAX = 512,
	UNSYNCED_MAX_OPEN = 16,
};

struct touched {
	char *path; /* Relative to the output. */
	uint64_t hash;
	int fd;
	bool is_folder;
	/* A replay would do harm to a new file of this name. */
	bool pinned;
};

struct unsynced {
	struct touched items[UNSYNCED_MAX];
	size_t count, open;
};

/* Whether one more change fits. */
bool unsynced_has_room(const struct unsynced *set);

struct touched *unsynced_find(struct unsynced *set, const char *path);

/* Finds a file, or adds it with this `pinned`. */
struct touched *unsynced_file(struct unsynced *set, const char *path, bool pinned,
			      struct error *error);

/* Adds each folder above `path`. */
bool unsynced_parents(struct unsynced *set, const char *path, struct error *error);

/* Takes `fd`, which may be -1, in place of the file's present one. */
void unsynced_keep_open(struct unsynced *set, struct touched *file, int fd);

/* Makes it all durable, but for what somebody has removed, and empties the set. */
bool unsynced_flush(struct unsynced *set, int output, struct error *error);
void unsynced_clear(struct unsynced *set);
