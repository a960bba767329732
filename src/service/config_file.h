/* Options from LTTng's INI files. The main thread only. */
#pragma once

#include "service/option_table.h"

/*
 * Takes a section such as "[relayd]" from the system's file, then the user's, then `extra`, which
 * may be null.
 */
bool config_files_apply(const struct option_row *const *tables, const char *section,
			const char *extra, struct error *error);

/* Yes or no, true or false, on or off, 1 or 0. `name` is for the message. */
bool config_parse_flag(const char *name, const char *value, bool *flag, struct error *error);
