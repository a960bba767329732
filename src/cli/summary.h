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
void summary_show_heading(const json_t *summary);

/* The heading, the counts, and every channel or only the one named. */
void summary_show(const json_t *summary, const char *only_channel);
