/* The [sessiond] section of LTTng's INI files. The main thread only. */
#pragma once

#include "daemon/options.h"

/* Sets options from the system's file, then the user's, then `extra`, which may be null. */
bool config_files_read(const struct option_row *rows, const char *extra, struct error *error);
