/* The fields that a trigger copies from an event into its notices. Any thread. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "daemon/listener.h"

enum {
	MAX_CAPTURES = 32,
	MAX_CAPTURE_NAME = 255,
};

struct capture {
	const char *text; /* As the user wrote it. */
	char name[MAX_CAPTURE_NAME + 1];
	bool context;
	bool indexed;
	uint64_t index;
};

/* NAME or $ctx.NAME, with or without [INDEX]. The result points to `text`. */
bool capture_parse(struct capture *capture, const char *text, bool kernel, struct error *error);

/* JSON's null if the event has no such field. Sets `cut` if the value was too long. */
json_t *capture_read(const struct capture *capture, const struct seen_event *event, bool *cut);
