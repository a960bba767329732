/*
 * Whether the program still has a thread of its own. The threads of libfurrow do not count, of
 * which a process has several if it holds the static library beside the shared one. One thread at a
 * time.
 */
#pragma once

#include <stdbool.h>

/* The name by which the library's threads know each other. */
#define COMPANY_OWN_NAME "furrow"

/* Whether the thread that was last found still runs. At first that is the main one. */
bool company_remains(void);

/* Looks for another, which opens files. False if there is none, or no /proc. */
bool company_find(void);
