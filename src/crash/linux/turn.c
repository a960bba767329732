#include "crash/linux/turn.h"

#include <stdatomic.h>

#include "crash/linux/raw.h"

enum {
	ID_BITS = 22, /* The kernel's limit. */
	SECONDS_MASK = (1 << 19) - 1,
	LAPSE_S = 5,
};

#define ID_MASK ((UINT64_C(1) << ID_BITS) - 1)
#define LAPSING (UINT64_C(1) << 63)

/* From the lowest bit: tid, pid, the second at which it began to lapse, and LAPSING. */
static _Atomic uint64_t turn;

static uint64_t seconds(void)
{
	return raw_time(CLOCK_MONOTONIC) / NS_PER_S & SECONDS_MASK;
}

static uint64_t own_id(void)
{
	return (uint64_t)raw_pid() << ID_BITS | (uint64_t)raw_tid();
}

static enum crash_turn state_of(uint64_t value)
{
	/* After a fork it may name a thread of the parent. */
	if (!value || (value >> ID_BITS & ID_MASK) != (uint64_t)raw_pid())
		return CRASH_TURN_FREE;
	if (value & LAPSING && ((seconds() - (value >> 2 * ID_BITS)) & SECONDS_MASK) > LAPSE_S)
		return CRASH_TURN_FREE;
	if ((value & ID_MASK) != (uint64_t)raw_tid())
		return CRASH_TURN_OTHERS;
	return value & LAPSING ? CRASH_TURN_LAPSING : CRASH_TURN_REPORTING;
}

enum crash_turn crash_turn_state(void)
{
	return state_of(turn);
}

bool crash_turn_take(void)
{
	uint64_t seen = turn;

	return state_of(seen) != CRASH_TURN_OTHERS &&
	       atomic_compare_exchange_strong(&turn, &seen, own_id());
}

static void replace_own(uint64_t value)
{
	uint64_t seen = turn;

	if ((seen & (ID_MASK << ID_BITS | ID_MASK)) == own_id())
		atomic_compare_exchange_strong(&turn, &seen, value);
}

void crash_turn_let_lapse(void)
{
	replace_own(LAPSING | seconds() << 2 * ID_BITS | own_id());
}

void crash_turn_release(void)
{
	replace_own(0);
}
