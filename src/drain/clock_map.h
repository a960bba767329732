/*
 * Maps the cycle counter to CLOCK_MONOTONIC, by straight lines between samples of both. It never
 * looks beyond its last sample but takes a new one, so every stream gets the same time for the
 * same tick, and cause stays before effect. One thread at a time.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/util.h"

enum {
	CLOCK_SAMPLES = 1024
};

struct clock_sample {
	uint64_t ticks;
	uint64_t ns;
};

/* Kept in the journal: a daemon that mapped ticks differently could put events out of order. */
struct clock_samples {
	uint64_t count;
	struct clock_sample at[CLOCK_SAMPLES];
};

struct clock_map {
	/* The line that the last lookup was on. */
	struct clock_sample from;
	uint64_t span;
	double slope;

	uint64_t latest_ns;
	struct clock_samples *samples;
	pthread_mutex_t *lock; /* Optional, and recursive: for maps that share their samples. */
	bool stopped; /* The samples are from another boot, and their last line has to go on. */
};

/* Whether the kernel itself trusts the counter just now. */
bool clock_ticks_usable(void);

/* Drops what a kill or a power cut has left out of order. */
void clock_samples_tidy(struct clock_samples *samples);

/* To follow the kernel's adjustments, call this every second or so while events are written. */
void clock_map_sample(struct clock_map *map);
void clock_map_add(struct clock_map *map, struct clock_sample sample);

uint64_t clock_map_seek(struct clock_map *map, uint64_t ticks);

static inline bool clock_map_covers(const struct clock_map *map, uint64_t ticks)
{
	return ticks - map->from.ticks < map->span;
}

/* For ticks that the last line covers. */
static inline uint64_t clock_map_on_line(const struct clock_map *map, uint64_t ticks)
{
	const int64_t elapsed = (int64_t)(ticks - map->from.ticks);

	return map->from.ns + (uint64_t)(int64_t)((double)elapsed * map->slope);
}

static inline uint64_t clock_map_ticks(struct clock_map *map, uint64_t ticks)
{
	return LIKELY(clock_map_covers(map, ticks)) ? clock_map_on_line(map, ticks)
						    : clock_map_seek(map, ticks);
}

/* Keeps a time that an application gave from lying in the future. */
static inline uint64_t clock_map_monotonic(struct clock_map *map, uint64_t ns)
{
	if (UNLIKELY(map->stopped))
		return ns;
	if (UNLIKELY(ns > map->latest_ns))
		clock_map_sample(map);
	return SMALLER(ns, map->latest_ns);
}

/* The time of day less CLOCK_MONOTONIC. */
int64_t clock_real_offset(void);
