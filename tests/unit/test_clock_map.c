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

/* Samples come both seconds and less than a tick apart, so that some have the same count. */
static void slow_counters_keep_order_and_are_right_to_a_tick(void **state)
{
	static const uint64_t megahertz[] = { 24, 25, 62, 1000 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(megahertz); i++) {
		const uint64_t rate = megahertz[i], tick_ns = 1000 / rate + 2;
		uint64_t ns = NS_PER_S, latest = 0;

		samples.count = 0;
		map = (struct clock_map){ .samples = &samples };
		for (size_t n = 0; n < CLOCK_SAMPLES; n++) {
			ns += n % 3 ? random_below(100) : random_below(NS_PER_S);
			truth[n] = (struct clock_sample){ ns * rate / 1000, ns };
			clock_map_add(&map, truth[n]);
		}
		for (uint64_t n = 3, ticks = 0; n + 6 < CLOCK_SAMPLES; n++)
			for (ticks = LARGER(ticks, truth[n].ticks - 1); ticks <= truth[n].ticks + 1;
			     ticks++) {
				const uint64_t time = clock_map_ticks(&map, ticks);
				const uint64_t exact = ticks * 1000 / rate;

				assert_in_range(time, LARGER(latest, exact - tick_ns),
						exact + tick_ns);
				latest = time;
			}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(old_times_stay_accurate_on_both_sides_of_a_suspend),
		cmocka_unit_test(a_later_tick_never_gets_an_earlier_time),
		cmocka_unit_test(a_counter_that_restarts_is_followed),
		cmocka_unit_test(slow_counters_keep_order_and_are_right_to_a_tick),
	};

	return cmocka_run_group_tests(tests, sample_for_a_long_time, NULL);
}
