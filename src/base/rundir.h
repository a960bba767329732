/*
 * Where a daemon and its applications meet. docs/architecture.md describes the contents.
 * Any thread; nothing here allocates.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

#define RUNDIR_PARENT "/dev/shm"
#define RUNDIR_SYSTEM RUNDIR_PARENT "/furrow"
#define RUNDIR_USER_PREFIX "furrow-"

#define RUNDIR_LOCK "daemon.pid"
#define RUNDIR_SOCKET "control"
#define RUNDIR_STATE "state"
#define RUNDIR_PROCESSES "processes"
#define RUNDIR_SESSIONS "sessions"

/* The run directories of enclosing `furrow record` commands, separated by colons. */
#define RUNDIR_RECORD_VARIABLE "FURROW_RECORD"

/* $LTTNG_HOME, else $HOME, else "". */
const char *rundir_home(void);

/* This user's: $FURROW_RUNDIR, else the system's for root, else one named by uid and home. */
bool rundir_path(char path[PATH_MAX], struct error *error);

/*
 * Opens a run directory that this user or root owns and nobody else can write to. With `create`,
 * makes it and its folders where they are missing. If there is none, errno is ENOENT.
 * In a user namespace, one that was mounted or named on purpose may belong to a user outside it.
 */
int rundir_open(const char *path, bool create, struct error *error);

/* The effective user, by the number that it has just outside the user namespace. */
uid_t rundir_outer_uid(void);

/* The mode of a folder in which every application that follows this user's daemon can leave files.
 */
mode_t rundir_drop_mode(void);
