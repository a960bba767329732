/* Puts a pager between this program and its terminal. Main thread only. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Zeroed memory is no pager. */
struct pager {
	pid_t pid;
	int output, errors; /* What the standard descriptors were; negative if not replaced. */
};

/* Standard output, and standard error if it is a terminal, go to $PAGER or less, if there is one.
 */
bool pager_start(struct pager *pager, struct error *error);

/* Waits until the user has left it. Fails if it could not be run. */
bool pager_finish(struct pager *pager, struct error *error);
