#include "analysis/activity/overhead.h"

#include "base/util.h"

enum {
	/* No tracer is dearer than the first on real hardware, or than the second on any. */
	USUAL_LIMIT_NS = 1000,
	EMULATED_LIMIT_NS = 20000,
	/* Beyond this many times the lowest estimate, it is the program that got slower. */
	MAX_SLOWDOWN = 3,
};

/* The mean of the samples near the shortest. The shortest itself is well below the usual cost. */
static uint32_t typical_of(const struct activity_window *window)
{
	uint32_t least = INT32_MAX, count = 0;
	uint64_t sum = 0;

	for (uint32_t i = 0; i < ACTIVITY_WINDOW; i++)
		least = SMALLER(least, window->samples[i]);
	for (uint32_t i = 0; i < ACTIVITY_WINDOW; i++) {
		const uint32_t is_near = window->samples[i] <= 2 * least;

		sum += window->samples[i] & -is_near;
		count += is_near;
	}
	return count ? (uint32_t)(sum / count) : 0;
}

static bool is_credible(const struct activity_overhead *overhead, uint64_t low, uint64_t high)
{
	if (!low || (overhead->lowest && low > MAX_SLOWDOWN * overhead->lowest))
		return false;
	if (low < USUAL_LIMIT_NS)
		return true;
	/* A program's own work is unlikely to be the same in its calls and between them. */
	return low < EMULATED_LIMIT_NS && high - low < low / 8 &&
	       overhead->windows[ACTIVITY_WITHIN].wanted == ACTIVITY_WINDOW - 1;
}

void activity_overhead_update(struct activity_overhead *overhead, struct activity_window *window)
{
	/* With a fixed count, the loops are vectorised. */
	for (uint32_t i = window->count; i < ACTIVITY_WINDOW; i++)
		window->samples[i] = UINT32_MAX;
	window->typical = typical_of(window);
	window->count = 0;
	/* The first windows are small, so that a short trace gets an estimate. */
	window->wanted = SMALLER(window->wanted * 2 + 1, ACTIVITY_WINDOW - 1);

	const uint64_t within = overhead->windows[ACTIVITY_WITHIN].typical;
	const uint64_t before = overhead->windows[ACTIVITY_BEFORE].typical;
	const uint64_t low = SMALLER(within, before);

	if (!is_credible(overhead, low, LARGER(within, before)))
		return;
	overhead->cost = low;
	if (!overhead->lowest || low < overhead->lowest)
		overhead->lowest = low;
	overhead->sum += low;
	overhead->estimates++;
}

static bool is_mostly_tracer(const struct activity_stall side[ACTIVITY_MAGNITUDES])
{
	uint64_t slow = 0;

	for (int i = 1; i < ACTIVITY_MAGNITUDES; i++)
		slow += side[i].count;
	return side[0].count > 3 * slow;
}

/* Could chance have dealt them out so? Their numbers are within three standard deviations. */
static bool are_alike(const struct activity_stall *a, const struct activity_stall *b)
{
	if (!a->count || !b->count)
		return false;

	const double difference = (double)a->count - (double)b->count;
	const uint64_t mean_a = a->ns / a->count, mean_b = b->ns / b->count;

	return difference * difference <= 9 * (double)(a->count + b->count) &&
	       LARGER(mean_a, mean_b) / 8 <= SMALLER(mean_a, mean_b);
}

void activity_stalls_judge(const struct activity_stalls *stalls, uint64_t ns[ACTIVITY_SIDES])
{
	ns[ACTIVITY_WITHIN] = ns[ACTIVITY_BEFORE] = 0;
	if (!is_mostly_tracer(stalls->of[ACTIVITY_WITHIN]) ||
	    !is_mostly_tracer(stalls->of[ACTIVITY_BEFORE]))
		return;
	for (int i = 0; i < ACTIVITY_MAGNITUDES; i++) {
		const struct activity_stall *within = &stalls->of[ACTIVITY_WITHIN][i];
		const struct activity_stall *before = &stalls->of[ACTIVITY_BEFORE][i];
		const uint64_t common = SMALLER(within->ns, before->ns);
		const bool is_all = i > 0 && are_alike(within, before);

		ns[ACTIVITY_WITHIN] += is_all ? within->ns : common;
		ns[ACTIVITY_BEFORE] += is_all ? before->ns : common;
	}
}
