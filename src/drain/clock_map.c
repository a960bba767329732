#include "drain/clock_map.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "base/lock.h"
#include "base/os.h"
#include "shm/ticks.h"

enum {
	/* Rings that are being drained may still need these as they are. */
	SAMPLES_SPARED = CLOCK_SAMPLES / 4,
	READINGS_PER_SAMPLE = 4,
};

bool clock_ticks_usable(void)
{
	char source[32];

	return TICKS_SUPPORTED &&
	       os_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource",
			    source, sizeof(source)) &&
	       !strcmp(source, TICKS_CLOCK_SOURCE "\n");
}

static double slope_between(struct clock_sample a, struct clock_sample b)
{
	return (double)(b.ns - a.ns) / (double)(b.ticks - a.ticks);
}

/* Drops the sample that says least, so that suspends and rate changes are remembered longest. */
static void thin(struct clock_map *map)
{
	struct clock_sample *samples = map->samples->at;
	double least = INFINITY;
	size_t chosen = 1;

	for (size_t i = 1; i < CLOCK_SAMPLES - SAMPLES_SPARED; i++) {
		const double without = (double)(samples[i].ticks - samples[i - 1].ticks) *
				       slope_between(samples[i - 1], samples[i + 1]);
		const double error = fabs(without - (double)(samples[i].ns - samples[i - 1].ns));

		if (error < least) {
			least = error;
			chosen = i;
		}
	}
	memmove(&samples[chosen], &samples[chosen + 1],
		(CLOCK_SAMPLES - 1 - chosen) * sizeof(*samples));
	map->samples->count--;
	map->span = 0;
}

void clock_map_add(struct clock_map *map, struct clock_sample sample)
{
	const struct clock_sample last =
		map->samples->at[map->samples->count ? map->samples->count - 1 : 0];
	const uint64_t skew = 1000000;

	map->latest_ns = sample.ns;
	if (map->samples->count && sample.ticks + skew < last.ticks) {
		/* The counter restarted, as it may in a suspend. */
		map->samples->count = 0;
		map->span = 0;
	} else if (map->samples->count && (sample.ticks <= last.ticks || sample.ns <= last.ns)) {
		return;
	}
	if (map->samples->count == CLOCK_SAMPLES)
		thin(map);
	map->samples->at[map->samples->count] = sample;
	atomic_signal_fence(memory_order_seq_cst);
	map->samples->count++;
}

void clock_samples_tidy(struct clock_samples *samples)
{
	const uint64_t count = SMALLER(samples->count, (uint64_t)CLOCK_SAMPLES);
	/* Decades of uptime: past it, the arithmetic on a line would overflow. */
	const uint64_t plausible = INT64_MAX / 2;
	uint64_t kept = 0;

	for (uint64_t i = 0; i < count; i++) {
		const struct clock_sample sample = samples->at[i];

		if (sample.ticks < plausible && sample.ns < plausible &&
		    (!kept || (sample.ticks > samples->at[kept - 1].ticks &&
			       sample.ns > samples->at[kept - 1].ns)))
			samples->at[kept++] = sample;
	}
	samples->count = kept;
}

/* Long enough to be accurate, and recent enough to have no suspend in it. */
static uint64_t extrapolate(const struct clock_samples *samples, uint64_t ticks)
{
	const struct clock_sample last = samples->at[samples->count - 1];
	uint64_t first = samples->count - 1;

	while (first && last.ns - samples->at[first].ns < NS_PER_S)
		first--;
	if (first == samples->count - 1)
		return last.ns;

	const double elapsed =
		(double)(ticks - last.ticks) * slope_between(samples->at[first], last);
	return last.ns + (uint64_t)SMALLER(elapsed, (double)(INT64_MAX / 4));
}

void clock_map_sample(struct clock_map *map)
{
	HOLD_LOCK(map->lock);
	struct clock_sample best = { 0, os_monotonic_ns() };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; TICKS_SUPPORTED && i < READINGS_PER_SAMPLE; i++) {
		const uint64_t before = ticks_now(), ns = os_monotonic_ns(), after = ticks_now();

		if (after - before < narrowest) {
			narrowest = after - before;
			best = (struct clock_sample){ before + narrowest / 2, ns };
		}
	}
	clock_map_add(map, best);
}

uint64_t clock_map_seek(struct clock_map *map, uint64_t ticks)
{
	HOLD_LOCK(map->lock);
	const struct clock_sample *samples = map->samples->at;

	if (map->stopped && !map->samples->count)
		return 0;
	if (map->stopped && ticks >= samples[map->samples->count - 1].ticks)
		return extrapolate(map->samples, ticks);
	if (!map->samples->count || ticks >= samples[map->samples->count - 1].ticks)
		clock_map_sample(map);
	if (ticks >= samples[map->samples->count - 1].ticks)
		return samples[map->samples->count - 1].ns;
	if (ticks < samples[0].ticks)
		return samples[0].ns;

	size_t low = 0, high = map->samples->count - 1;
	while (high - low > 1) {
		const size_t middle = (low + high) / 2;

		*(samples[middle].ticks <= ticks ? &low : &high) = middle;
	}
	map->from = samples[low];
	map->span = samples[high].ticks - samples[low].ticks;
	map->slope = slope_between(samples[low], samples[high]);
	return map->from.ns + (uint64_t)((double)(ticks - map->from.ticks) * map->slope);
}

int64_t clock_real_offset(void)
{
	const uint64_t before = os_monotonic_ns();
	struct timespec real;

	clock_gettime(CLOCK_REALTIME, &real);
	return real.tv_sec * (int64_t)NS_PER_S + real.tv_nsec -
	       (int64_t)(before + os_monotonic_ns()) / 2;
}
