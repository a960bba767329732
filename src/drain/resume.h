/* Picks a session up where its journal says that the last daemon left it. The recorder's thread. */
#pragma once

#include "drain/drain.h"
#include "drain/sources.h"

/* Gives `sources` the journal's channels, with their tallies. False without memory. */
bool resume_channels(struct sources *sources, const struct journal *journal);

/*
 * Once the rings are found: settles the transactions that were under way, and finds the traces.
 * `logs` may be null.
 */
void resume_draining(struct sources *sources, struct journal *journal, struct helper_logs *logs);
