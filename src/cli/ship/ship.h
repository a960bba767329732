/*
 * `furrow ship` does its work in furrow-ship, so that no other command has to load libcurl. That
 * program is `furrow` with run.c linked in place of launch.c.
 */
#pragma once

#include "cli/reading.h"

enum {
	SHIP_TARGETS = READING_TARGETS,
	SHIP_CLICKHOUSE,
	SHIP_TABLE,
	SHIP_CLUSTER,
	SHIP_FOLLOW,
	SHIP_DELETE,
	SHIP_CREDENTIALS,
	SHIP_CA_FILE,
	SHIP_RETRY_FOR,
};

bool ship_run(struct call *call, struct error *error);
