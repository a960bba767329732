/* How much a trace lost, and when. Zeroed memory has no loss. One thread at a time. */
#pragma once

#include <jansson.h>

#include "ctf/reader.h"

enum {
	REPORT_MAX_PERIODS = 100,
};

struct report_period {
	int64_t begin, end;
	uint64_t events, packets;
};

struct report_loss {
	struct report_period periods[REPORT_MAX_PERIODS + 1];
	size_t period_count;
	uint64_t uncounted;
	bool in_kernel, in_user_space;
};

/* Takes items of loss, in time order. */
void report_loss_add(struct report_loss *loss, const struct ctf_item *item);

/* Adds its section, and caveats to the sections that are there already. */
void report_loss_findings(const struct report_loss *loss, json_t **findings);
