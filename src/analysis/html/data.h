/* The JSON that the page's scripts read; page/common.js describes it. Any thread. */
#pragma once

#include <jansson.h>

#include "analysis/html/timeline.h"
#include "base/buffer.h"

struct html_limits {
	size_t rows; /* Of one table. */
	size_t text; /* The bytes of one name. */
};

/* It writes no '<', so nothing in it can end a script element. The timeline has been sorted. */
void html_append_data(struct buffer *page, const struct html_timeline *timeline,
		      const struct activity *activity, json_t *findings, struct html_limits limits);
