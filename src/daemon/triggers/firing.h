/*
 * From a condition that is met to the actions. Firings are numbered, not queued: the rate policies
 * follow from the numbers, so no flood can overflow them. Call with the triggers' lock.
 */
#pragma once

#include "daemon/triggers/trigger.h"

/* Whether anybody would read the facts of the trigger's next firing. */
bool firing_wants_facts(const struct trigger *trigger);

/* The time, from CLOCK_MONOTONIC, and `members`, which it takes over. */
json_t *firing_facts(uint64_t time, json_t *members);

/* Counts a firing. `facts` is null if they were not wanted, or there was no memory. */
void firing_add(struct trigger *trigger, json_t *facts);

bool firing_has_work(const struct trigger *trigger);

/* Takes one turn, and lets go of the lock while it waits. In the triggers' thread. */
void firing_work(struct daemon *daemon, struct trigger *trigger);
