/* Where sessions are saved unless the user says otherwise. */
#pragma once

#include <stdio.h>

#include "base/rundir.h"
#include "cli/paths.h"

#define SYSTEM_SESSIONS_FOLDER "/etc/lttng/sessions"

static inline bool own_sessions_folder(char path[PATH_MAX], struct error *error)
{
	char text[PATH_MAX + 1];

	if (!*rundir_home())
		return fail(error, "usage", "neither LTTNG_HOME nor HOME is set; give a path");
	snprintf(text, sizeof(text), "%s/.lttng/sessions", rundir_home());
	return path_absolute(text, path, error);
}
