#include "daemon/network/beacon.h"

#include "base/os.h"
#include "control/client.h"
#include "daemon/recording.h"

/* A writer that takes longer between reading the clock and publishing has its event made late. */
#define MARGIN (30 * NS_PER_MS)
#define SHORTEST_PERIOD_US UINT64_C(10000)
#define LONGEST_PERIOD_US UINT64_C(500000)

/* `now` is from before the drain. A link that is down needs no beacon: a later one says it all. */
static void drain_and_announce(struct recording *recording, uint64_t now)
{
	struct journal *journal = recording->drain.journal;
	struct sender_status status;

	outlet_flush(recording->outlet, 0, &status);
	if (!status.connected || !recording_flush(recording))
		return;
	now = SMALLER(now, kernel_feeds_horizon(&recording->kernel));
	if (now <= journal->time_floor + MARGIN)
		return;
	/* The floor first, for the next daemon. A baseline packet lies one below it. */
	journal->time_floor = now - MARGIN;
	outlet_beacon(recording->outlet, journal->time_floor - 1);
}

uint64_t beacon_step(struct recording *recording)
{
	const struct outlet *outlet = recording->outlet;
	const uint64_t timer_us = outlet ? (uint64_t)member_number(outlet->destination, "live") : 0;

	if (!timer_us || outlet->ended)
		return UINT64_MAX;

	struct beacon *beacon = &recording->beacon;
	const uint64_t now = os_monotonic_ns();
	const bool tick = now >= beacon->next_tick;
	const bool follows = beacon->follow_up && now >= beacon->follow_up;

	if (follows) {
		beacon->follow_up = 0;
		beacon->bytes_covered = recording->drain.packer.bytes;
	}
	if (tick || follows)
		drain_and_announce(recording, now);
	if (tick)
		beacon->next_tick =
			now +
			LARGER(SMALLER(timer_us, LONGEST_PERIOD_US), SHORTEST_PERIOD_US) * 1000;
	/* What a follow-up itself has flushed waits for the tick, or they would never cease. */
	if ((tick || !recording_is_active(recording)) && !beacon->follow_up &&
	    beacon->bytes_covered != recording->drain.packer.bytes)
		beacon->follow_up = os_monotonic_ns() + MARGIN + NS_PER_MS;
	return SMALLER(beacon->next_tick, beacon->follow_up ?: UINT64_MAX);
}
