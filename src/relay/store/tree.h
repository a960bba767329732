/* Paths that a peer chose, and ways to walk them that follow no link. Any thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Every name of the relay's own starts like this, and no peer's may. */
#define OWN_PREFIX ".furrow"
#define STATE_FOLDER OWN_PREFIX "-relay"
#define SESSION_MARK OWN_PREFIX "-session"
#define UNFINISHED_FILE OWN_PREFIX "-new"

enum {
	TREE_FOLDER_MODE = 0770,
	TREE_FILE_MODE = 0660,
	TREE_MAX_DEPTH = 9,
	TREE_MAX_NEIGHBOURS = 100000,
	/* A session's folder, and then that with a change's path and a few suffixes. */
	TREE_FOLDER_SIZE = 1280,
	TREE_PATH_SIZE = 2400,
};

/* Relative, printable and shallow, with no "." or ".." and no name of the relay's own. */
bool tree_check_path(const char *path, const char *what, struct error *error);

bool tree_is_within(const char *path, const char *folder);
bool tree_has(int folder, const char *name);

/* These return a new descriptor, or -1 with errno set. `make` makes what is missing. */
int tree_open(int root, const char *path, bool make);
int tree_open_parent(int root, const char *path, bool make, const char **name);

/* `wanted`, cut to fit if need be, and with ".1", ".2" and so on unless `number` is zero. */
void tree_neighbour(const char *wanted, unsigned number, char name[256]);

/* Starts UNFINISHED_FILE, which readers pass over. The other names it, or removes it. */
int tree_begin_file(int folder);
bool tree_finish_file(int folder, const char *name, bool written);

/* Replaces a file in one step. With `sync`, a power cut leaves the old one or the new one. */
bool tree_replace_file(int folder, const char *name, const void *data, size_t size, bool sync);
