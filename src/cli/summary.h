/* Says in words what the daemon's `summary` of a session holds. */
#pragma once

#include "control/client.h"

struct summary_text {
	char text[96];
};

/* "1000 events recorded, 0 lost". */
struct summary_text summary_counts(const json_t *summary);

/* "active", "inactive snapshot". */
struct summary_text summary_state(const json_t *summary);

void summary_show_output(const json_t *summary);

/* The name, the state, the output, the counts and the rotation schedules. */
void summary_show_heading(const json_t *summary);

/* A line for each channel and cause that lost events. */
void summary_show_losses(const json_t *summary);

/* Takes a `snapshot_output`, or null. */
void summary_show_snapshot_output(const char *prefix, const json_t *output);

/* Where the chunk is that a reply to `rotate` or `destroy` names, if it names one. */
void summary_show_chunk(const json_t *reply);

/* The heading, and every domain and channel or only the channel named. */
void summary_show(const json_t *summary, const char *only_channel);
