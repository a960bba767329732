/*
 * All rings of a session. Applications add files to its folder at any time, and this finds them.
 * The recorder's thread only, but for `channels`, to which others add.
 */
#pragma once

#include <time.h>

#include "drain/credentials.h"
#include "drain/source.h"

/* A chunk or snapshot has a folder with all its user traces, and one that is its kernel trace. */
#define CHUNK_FOLDER "ust"
#define KERNEL_FOLDER "kernel"

struct sources {
	char *folder;
	char *processes; /* The folder of process files. */
	char *output;	 /* Null if nothing is written out as it comes. */
	/* The thread acts as this user, except while it is at the run directory. */
	struct credentials owner;
	bool keep_descriptions;
	bool read_only; /* With no daemon: nothing in the folder is changed. */
	struct ctf_origin *origin;
	struct ctf_folder chunk, kernel_chunk;
	struct recorded_channel *_Atomic channels;
	struct schema *schemas;
	struct source *first;

	struct timespec folder_changed;
	bool starved; /* Rings were left unopened for want of resources. The owner clears this. */
	bool scan_again;
	uint64_t next_roll_call;
	uint64_t deaths;
};

static inline bool sources_have_chunk(const struct sources *sources)
{
	return sources->chunk.path || sources->kernel_chunk.path;
}

/*
 * Finds new rings, frees spare rings that the dead hold, and marks the schemas of processes that
 * have ended. Without `thorough`, only as often as is cheap.
 */
void sources_refresh(struct sources *sources, bool thorough);

/* Removes the rings of ended processes. A flight recorder keeps the latest that hold anything. */
void sources_retire(struct sources *sources, bool keep_latest);

/* Whether any rings will have to be removed when their process ends. */
bool sources_await_deaths(const struct sources *sources);

/* Call after credentials_restore(): nothing may be written with more rights than the owner has. */
void sources_act_as_owner(struct sources *sources);

void sources_free(struct sources *sources);
