/* The events with which a process describes itself, so that addresses can be given names later. */
#pragma once

#include <furrow/abi.h>

/* The library registers these itself, before it joins any session. */
extern struct furrow_event *const statedump_events[];
extern const size_t statedump_event_count;

/*
 * Emits the whole dump, through furrow_emit(). Call with the registry locked, while the events
 * lead only to the channels that are to get it. It takes no lock of the C library, which in a
 * child of fork() may be held for ever.
 */
void statedump_emit(void);
