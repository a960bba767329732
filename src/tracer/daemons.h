/*
 * The run directories that this process follows: its user's, the system's, and those of enclosing
 * `furrow record` commands. It reads what their daemons publish, and never waits for one.
 * Call with the registry locked.
 */
#pragma once

#include <stdbool.h>

#include "shm/layout.h"
#include "tracer/manifest.h"

enum {
	MAX_DAEMONS = 6
};

/* Chooses the directories, from the environment. False if there is no memory. */
bool daemons_init(bool only_of_record);

/* Lets the next daemons_read() make this process's own files in place of its parent's. */
void daemons_after_fork(void);

/* Announces the process where it has not yet, reads each state, and says if any has changed. */
bool daemons_read(bool threaded);

/* The process files, of which the follower may read and write the words without the lock. */
int daemons_process_files(struct shm_process *found[MAX_DAEMONS]);

void daemons_write_manifest(struct manifest_range range);

/* For the end of the process. */
void daemons_leave(void);
