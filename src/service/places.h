/* Where LTTng keeps the files of its daemons. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/rundir.h"

#define SYSTEM_CONFIG_FOLDER "/etc/lttng"
#define SYSTEM_RUN_FOLDER "/var/run/lttng"

/* A daemon with a run directory of its own is private, and leaves the system's files alone. */
static inline bool uses_system_files(void)
{
	const char *chosen = secure_getenv("FURROW_RUNDIR");

	return !chosen || !*chosen;
}

/* `rest` is empty or starts with a slash. False if there is no home, or its path is too long. */
static inline bool home_place(char path[PATH_MAX], const char *rest)
{
	return *rundir_home() &&
	       snprintf(path, PATH_MAX, "%s/.lttng%s", rundir_home(), rest) < PATH_MAX;
}
