/*
 * Finds the parts of a session's or a relay's output that are no longer written: archived chunks,
 * snapshots, and sessions that have ended. It follows no link below the folder it is given.
 * One thread at a time.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* A chunk has this name from just before its removal on. */
#define SHIP_DOOMED_PREFIX ".furrow-shipped-"

enum ship_finality {
	SHIP_FINAL,	    /* Nothing will be added. */
	SHIP_FINAL_IF_IDLE, /* A snapshot, which bears no sign of its end. */
	SHIP_MAY_GROW,	    /* It can be shipped, but never removed. */
};

struct ship_search {
	void (*found)(void *context, const char *path, enum ship_finality finality);
	void (*unreadable)(void *context, const char *path, int cause);
	/* Whether a session on this host has the folder as its output. */
	bool (*is_output)(void *context, const char *path);
	void *context;
	/* Removes what an interrupted removal left, and the empty archives of ended sessions. */
	bool tidies;
};

/* `root` is a real path. With `has_ended`, it is the output of a session that is gone. */
bool ship_find_chunks(const struct ship_search *search, const char *root, bool has_ended,
		      struct error *error);

/* What a chunk holds. Any write changes it. */
struct ship_contents {
	uint64_t files, bytes;
	uint64_t changed_ns; /* The latest change, by the wall clock. */
	uint64_t strangers;  /* Files outside any trace, and folders that cannot be read. */
};

struct ship_contents ship_survey(const char *path);
uint64_t ship_wall_clock_ns(void);
