/* What the handler needs from the environment and the file system, gathered ahead of a crash. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "crash/request.h"

struct crash_settings {
	char helper[PATH_MAX];
	char folder[CRASH_FOLDER_SIZE];
	uint64_t timeout_ns;
	bool under_valgrind;
	bool under_record;
	char *environment[64]; /* The helper's. */
	char strings[8192];
};

/* Any thread and signal handlers. */
const struct crash_settings *crash_settings(void);

/* One thread at a time. False with errno set, and then the old settings stay. */
bool crash_settings_load(const char *folder);

/* Whether LD_PRELOAD names this library. */
bool crash_settings_preloaded(void);
