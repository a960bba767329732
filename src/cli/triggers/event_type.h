/* Which kind of events a condition is about, as the command line and listings name it. */
#pragma once

#include "base/buffer.h"
#include "control/client.h"

/* Gives a condition what --type says, or with `only_domain` what --domain says. */
bool event_type_take(json_t *condition, const char *text, bool only_domain, struct error *error);

/* Checks the options of an event's condition against its type, and gives it a `pattern`. */
bool event_type_complete(json_t *condition, struct error *error);

/* "user tracepoint", or "kernel:kprobe, location: schedule". */
void event_type_append(struct buffer *line, const json_t *condition);
