/* What a recorder's thread does with a session's rings. That thread only. */
#pragma once

#include "daemon/drain.h"
#include "daemon/sources.h"

struct recording {
	struct sources sources;
	char *processes; /* The folder of process files. */
	struct drain drain;
};

/* Drains the rings that are filling, and those whose time has come. Returns the next such time. */
uint64_t recording_step(struct recording *recording);

/* Whether writers would be waking the daemon. */
bool recording_is_behind(const struct recording *recording);

/* Drains everything, and makes sure that each trace has its metadata. */
void recording_sync(struct recording *recording);

bool recording_snapshot(struct recording *recording, const char *path, uint64_t *recorded,
			struct error *error);
