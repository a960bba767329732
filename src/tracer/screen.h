/*
 * Screens: the first test of an event's only filter, which most rejected events never get past.
 * An event names its screen by the value of `enabled`. Screens never change and are never freed,
 * so the write path reads one without entering the event's route.
 */
#pragma once

#include <furrow/abi.h>

#include "rules/filter.h"

enum {
	/* Up to this value, `enabled` names no screen. */
	SCREEN_NONE = 1,
	MAX_SCREENS = 256,
};

extern struct filter_screen screens[MAX_SCREENS] __attribute__((visibility("hidden")));

/* The value for `enabled`: SCREEN_NONE if it passes all, or the table is full. Lock the registry.
 */
int screen_add(struct filter_screen screen);

/* Null if it has none. Any thread and signal handlers. */
static inline const struct filter_screen *screen_of(const struct furrow_event *event)
{
	/* Acquire: the screen was filled in before its number was stored. */
	const int number = __atomic_load_n(&event->enabled, __ATOMIC_ACQUIRE);

	return number > SCREEN_NONE ? &screens[(unsigned)number] : NULL;
}
