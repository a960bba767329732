/* The library's one thread. It sleeps until a daemon has published a change, and takes that up. */
#pragma once

#include <stdbool.h>

/* Call with the registry locked, once in each process. */
bool follower_start(void);

/*
 * For fork(). While a thread starts, a sanitizer's runtime holds locks in it, which would stay
 * taken in the child. Waits a second at most.
 */
void follower_await_start(void);
