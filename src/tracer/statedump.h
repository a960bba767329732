/* The events with which a process describes itself, so that addresses can be given names later. */
#pragma once

#include <furrow/abi.h>
#include <stdbool.h>

/* The library registers these itself, before it joins any session. */
extern struct furrow_event *const statedump_events[];
extern const size_t statedump_event_count;

/*
 * Emits the whole dump, through furrow_emit(). Call with the registry locked, while the events
 * lead only to the channels that are to get it. `forked` says that this is a child of fork(), in
 * its fork handler, where locks of the C library may be held for ever.
 */
void statedump_emit(bool forked);
