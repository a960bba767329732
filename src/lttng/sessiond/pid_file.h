/* The file in which scripts look for the daemon's process id. The main thread only. */
#pragma once

#include "base/error.h"

/* Chooses the place while the working directory is still the user's. Null means LTTng's. */
bool pid_file_choose(const char *path, struct error *error);

/* Refuses to replace the file of another daemon that is running. Returns the path. */
const char *pid_file_write(struct error *error);

/* Only if this process wrote it, and it still names this process. */
void pid_file_remove(void);
