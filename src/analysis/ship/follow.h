/*
 * Watches folders for finished chunks, has each shipped once, oldest first, and may then remove it.
 * It keeps nothing on disk: after a restart, the server says what it has. One thread at a time.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum ship_outcome {
	SHIP_WHOLE,   /* The server has all of it. */
	SHIP_DAMAGED, /* The server has what could be read. */
	SHIP_FAILED,  /* To be tried again later; `error` says why. */
	SHIP_STOP,    /* No other chunk would fare better; `error` says why. */
};

struct ship_follower {
	const char *const *paths; /* They need not exist yet. */
	size_t path_count;
	bool deletes;
	enum ship_outcome (*ship)(void *context, const char *path, struct error *error);
	void (*deleted)(void *context, const char *path);
	void (*notice)(void *context, const char *sentence);
	/* Whether a session on this host has the folder, a real path, as its output. */
	bool (*is_output)(void *context, const char *path);
	void *context;
};

/* Returns true after ship_interrupt(), and false for what makes it useless to go on. */
bool ship_follow(const struct ship_follower *follower, struct error *error);
