/*
 * Estimates what the tracer costs, from the intervals between neighbouring entries and exits of a
 * thread. Each holds the cost of one event, and many hold next to nothing else. Zeroed memory is
 * ready.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	ACTIVITY_WINDOW = 128,
	ACTIVITY_MAGNITUDES = 4,
};

/* An interval is within a call, or it leads up to one. */
enum activity_side {
	ACTIVITY_WITHIN,
	ACTIVITY_BEFORE,
	ACTIVITY_SIDES
};

struct activity_window {
	uint32_t samples[ACTIVITY_WINDOW];
	uint32_t count, wanted;
	uint32_t typical; /* Of the shortest samples in the last full window. */
};

struct activity_overhead {
	uint64_t cost; /* Of one event, lately. It follows the load of the machine. */
	uint64_t lowest, sum, estimates;
	struct activity_window windows[ACTIVITY_SIDES];
};

void activity_overhead_update(struct activity_overhead *overhead, struct activity_window *window);

static inline void activity_overhead_sample(struct activity_overhead *overhead,
					    enum activity_side side, uint64_t interval)
{
	struct activity_window *window = &overhead->windows[side];

	window->samples[window->count++] = interval < INT32_MAX ? (uint32_t)interval : INT32_MAX;
	if (window->count > window->wanted)
		activity_overhead_update(overhead, window);
}

/*
 * What is left of the intervals around a much-called function once the cost is out, by magnitude.
 * Where most of them are nothing but the tracer, so are the page faults, interrupts and preemptions
 * that strike them. Those strike both sides alike, which tells them from a slow path of the
 * function or of its caller.
 */
struct activity_stalls {
	struct activity_stall {
		uint64_t count, ns;
	} of[ACTIVITY_SIDES][ACTIVITY_MAGNITUDES];
};

static inline void activity_stalls_add(struct activity_stalls *stalls, enum activity_side side,
				       uint64_t ns, uint64_t cost)
{
	const int magnitude = ns <= 2 * cost + 100 ? 0 : 1 + (ns > 16000) + (ns > 500000);

	stalls->of[side][magnitude].count++;
	stalls->of[side][magnitude].ns += ns;
}

/* How much of each side is the tracer's. */
void activity_stalls_judge(const struct activity_stalls *stalls, uint64_t ns[ACTIVITY_SIDES]);
