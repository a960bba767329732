#include "drain/clock_map.h"
#include "unit.h"

enum {
	SAMPLES = 5 * CLOCK_SAMPLES,
	SUSPEND_AT = 700,
};

static struct clock_samples samples;
static struct clock_map map = { .samples = &samples };
static struct clock_sample truth[SAMPLES];

/* A 2.5 GHz counter, sampled each second with some jitter, that runs on through one suspend. */
static int sample_for_a_long_time(void **state)
{
	(void)state;
	for (uint64_t i = 0; i < SAMPLES; i++) {
		const uint64_t asleep = i > SUSPEND_AT ? UINT64_C(3600) * 2500000000 : 0;

		truth[i] = (struct clock_sample){ (i + 1) * 2500000000 + asleep,
						  (i + 1) * NS_PER_S + random_below(40) };
		clock_map_add(&map, truth[i]);
	}
	return 0;
}

static void old_times_stay_accurate_on_both_sides_of_a_suspend(void **state)
{
	(void)state;
	for (size_t i = 0; i + 1 < SAMPLES; i++)
		assert_in_range(clock_map_ticks(&map, truth[i].ticks), truth[i].ns - 50,
				truth[i].ns + 50);
}

static void a_later_tick_never_gets_an_earlier_time(void **state)
{
	(void)state;
	for (int round = 0; round < 200000; round++) {
		const uint64_t ticks =
			truth[1 + random_below(SAMPLES - 2)].ticks - random_below(20);
		const uint64_t later = clock_map_ticks(&map, ticks + random_below(20));

		assert_true(clock_map_ticks(&map, ticks) <= later);
	}
}

static void a_counter_that_restarts_is_followed(void **state)
{
	const uint64_t resumed = truth[SAMPLES - 1].ns + NS_PER_S;

	(void)state;
	clock_map_add(&map, (struct clock_sample){ 1000, resumed });
	clock_map_add(&map, (struct clock_sample){ 3000, resumed + 1000 });
	assert_int_equal(clock_map_ticks(&map, 2000), resumed + 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(old_times_stay_accurate_on_both_sides_of_a_suspend),
		cmocka_unit_test(a_later_tick_never_gets_an_earlier_time),
		cmocka_unit_test(a_counter_that_restarts_is_followed),
	};

	return cmocka_run_group_tests(tests, sample_for_a_long_time, NULL);
}
