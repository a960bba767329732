/* Signs of programs that looked for their daemon in another run directory. Any thread. */
#pragma once

#include <time.h>

/* A sentence to free, or NULL if this user can see no such sign from `since` on. */
char *elsewhere_search(int own_rundir, struct timespec since);
