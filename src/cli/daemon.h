/* Finds and starts furrowd. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "control/client.h"

enum daemon_start {
	START_NEVER,
	START_TO_ADOPT, /* Only if a killed daemon has left sessions. */
	START_IF_NEEDED,
};

struct daemon_launch {
	const char *rundir;
	const char *options[3];
	int ready; /* A descriptor that it keeps, or -1. */
	int log;   /* Its standard error. */
};

/* Runs furrowd in a session of its own, with none of this program's other descriptors. */
pid_t daemon_spawn(const struct daemon_launch *launch, struct error *error);

/* The same for another program, which need not have a `rundir`. */
pid_t daemon_spawn_program(char *path, const struct daemon_launch *launch, struct error *error);

/*
 * The path of `chosen`, as a face gives it. If that is null, of `name` beside this program or, in
 * the build tree, in the folder `built_in`.
 */
bool daemon_find(const char *chosen, const char *name, const char *built_in, char path[PATH_MAX],
		 struct error *error);

/* A file for `log`, which takes any amount without a reader. */
int daemon_log_open(struct error *error);

/* Says why a daemon ended with `status` before it was ready. Returns false. */
bool daemon_fail_to_start(int log, int status, struct error *error);
bool daemon_fail_as(const char *what, int log, int status, struct error *error);

/*
 * Connects to root's daemon if that admits this user and FURROW_RUNDIR is not set, and otherwise to
 * the user's own. It starts that one as `start` allows.
 */
bool daemon_connect(struct control *control, enum daemon_start start, struct error *error);
