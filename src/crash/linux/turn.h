/*
 * Whose crash is being reported: one thread of the process at a time. Async-signal-safe.
 *
 * After the report the thread dies or calls an earlier handler, which may jump away and never give
 * the turn back. So from then on the turn lapses by itself.
 */
#pragma once

#include <stdbool.h>

enum crash_turn {
	CRASH_TURN_FREE,
	CRASH_TURN_OTHERS,
	CRASH_TURN_REPORTING, /* This thread's, like the next. */
	CRASH_TURN_LAPSING,
};

enum crash_turn crash_turn_state(void);

/* False if it is another thread's. */
bool crash_turn_take(void);
void crash_turn_let_lapse(void);
void crash_turn_release(void);
