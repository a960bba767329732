/* Paths as users type them, and the default place of a trace. */
#pragma once

#include <limits.h>

#include "base/error.h"

/* Also takes file://PATH, and a ~ or ~USER that the shell left alone. The path need not exist. */
bool path_absolute(const char *text, char path[PATH_MAX], struct error *error);

/* `text` itself, unless it starts with a ~: then `room`, from path_absolute(). Null on failure. */
const char *path_expand_home(const char *text, char room[PATH_MAX], struct error *error);

/* Looks for an executable file as a shell would. A name with a slash is taken as it is. */
bool path_find_program(const char *name, char path[PATH_MAX]);

struct stamp {
	char text[32];
};

/* The local time, as in 20260101-120000. */
struct stamp stamp_now(void);

/* HOME/lttng-traces/NAME-STAMP, with -2, -3 and so on after it if that exists. */
bool path_default_output(const char *name, const struct stamp *stamp, char path[PATH_MAX],
			 struct error *error);
