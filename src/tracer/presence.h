/*
 * This process in one run directory: its process file, through which a daemon wakes it and learns
 * what it has and what it could not do. Call with the registry locked, unless a function says
 * otherwise.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "shm/layout.h"

/* In memory that fork wipes: a child inherits neither the mapping nor the proof of life. */
struct presence_file {
	struct shm_process *shared;
	uint64_t token;
};

struct presence {
	const char *path; /* Of the run directory. */
	struct presence_file *file;
	bool of_record; /* The daemon is that of an enclosing `furrow record`. */
};

/* Makes the process file, if the limits of the process allow one, and sweeps a few dead ones. */
void presence_announce(struct presence *presence, int rundir, uint32_t flags);

/* Copies a part of the manifest to the process file. */
void presence_write_manifest(const struct presence *presence, size_t offset, size_t size);

/* Removes the process file, which no session is left to want. */
void presence_withdraw(const struct presence *presence);

/* Completes the sentence "This process ...". */
void presence_report(const struct presence *presence, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void presence_clear_report(const struct presence *presence);
void presence_forget_channel(const struct presence *presence, uint64_t channel);

/* The next two are for the write path. */

void presence_count_unrecorded(const struct presence *presence, uint64_t channel);

static inline uint64_t presence_token(const struct presence *presence)
{
	return presence->file->token ? presence->file->token : RING_OWNER_UNKNOWN;
}
