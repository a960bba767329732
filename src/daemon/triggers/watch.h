/*
 * The clients that wait for notices. Each has a bounded queue, which the thread of its connection
 * sends, so one that does not read holds up nobody. Call with the triggers' lock.
 */
#pragma once

#include "daemon/triggers/trigger.h"

bool watchers_follow(const struct trigger *trigger);

/* `line` has no newline. */
void watchers_tell(const struct trigger *trigger, const char *line, size_t size);
void watchers_tell_missed(const struct trigger *trigger, uint64_t count);

/* Gives each a moment to take what is left, and waits until all are gone. */
void watchers_close(void);
