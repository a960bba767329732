/* The library's one thread. It sleeps until a daemon has published a change, and takes that up. */
#pragma once

#include <stdbool.h>

/* Call with the registry locked, once in each process. */
bool follower_start(void);
