/* Names of process files and session folders, and proof of life. Any thread; allocates nothing. */
#pragma once

#include <stdbool.h>

#include "shm/layout.h"

struct id_name {
	char text[17];
};

struct id_name id_name(uint64_t id);

/* Whether the process of an open process file still runs. */
bool process_file_alive(int fd);

/* Whether the process with this token is certain to be gone. `processes` is their folder. */
bool process_proven_dead(int processes, uint64_t token);
