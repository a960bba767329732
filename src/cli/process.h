/* Child processes. The program has one thread, so a child may do anything before it executes. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * Runs `words`, searching PATH, after `prepare` has succeeded in the child. On failure it returns
 * -1, and errno says why. The child inherits what this program inherited.
 */
pid_t process_spawn(char *const *words, bool (*prepare)(const void *context), const void *context,
		    struct error *error);

/* Reaps a child, and kills it first if it takes too long. The status is as a shell gives it. */
int process_reap(pid_t pid, unsigned seconds);

/* A status from waitpid as a shell gives it: 128 + N for a signal. */
int process_status(int wait_status);

/* The status with which a shell reports that a command could not be run, by errno. */
int process_failure_status(int cause);

/* A socket must not become standard output. A command that is run finds them closed again. */
bool process_occupy_standard_descriptors(struct error *error);
