/* A file that takes the place of another only once it is whole. One at a time. */
#pragma once

#include <limits.h>

#include "base/error.h"

/* Zeroed memory is closed. */
struct replacement {
	bool is_open;
	int fd;
	const char *name;
	char path[PATH_MAX]; /* Empty for a device or a pipe, which is written directly. */
};

/* Follows a link, and keeps the permissions of the old file. */
bool replacement_open(struct replacement *file, const char *path, struct error *error);
bool replacement_commit(struct replacement *file, struct error *error);

/* Removes what was not committed. So do the signals that end a command. */
#define AUTO_REPLACEMENT __attribute__((cleanup(replacement_close)))
void replacement_close(struct replacement *file);
