#include "crash/format.h"
#include "unit.h"

static void assert_frame(const struct crash_frame_line *frame, const char *expected)
{
	char buffer[256];
	struct crash_text text = crash_text_start(buffer, sizeof(buffer));

	crash_format_frame(&text, frame);
	assert_string_equal(buffer, expected);
	assert_int_equal(text.length, strlen(expected));
}

static void a_frame_shows_its_module_only_if_something_is_unknown(void **state)
{
	struct crash_frame_line frame = { .number = 2, .address = 0x1139 };

	(void)state;
	assert_frame(&frame, "  #2 0x0000000000001139 ??\n");
	frame.module = "/x.so";
	frame.module_offset = 0x139;
	frame.build_id = "1f2e";
	assert_frame(&frame, "  #2 0x0000000000001139 ?? in /x.so+0x139 (build id 1f2e)\n");
	frame.function = "f";
	frame.build_id = "";
	assert_frame(&frame, "  #2 0x0000000000001139 f+0x0 in /x.so+0x139\n");
	frame.function_offset = 0x19;
	frame.file = "/a.c";
	frame.line = 7;
	assert_frame(&frame, "  #2 0x0000000000001139 f+0x19 at /a.c:7\n");
	frame.inlined = true;
	frame.address = UINT64_MAX;
	assert_frame(&frame, "  #2 0xffffffffffffffff f (inlined) at /a.c:7\n");
}

static void the_other_lines_read_as_the_manual_has_them(void **state)
{
	char buffer[512];
	struct crash_text text = crash_text_start(buffer, sizeof(buffer));

	(void)state;
	crash_format_heading(&text, "app", 41, 43, "SIGABRT (6)");
	crash_format_thread(&text, 43, "worker", true);
	crash_format_thread(&text, UINT64_MAX, NULL, false);
	crash_format_fold(&text, 3, 4, 2000);
	crash_format_fold(&text, 3, 3, 1);
	crash_format_clipped(&text, 120, false);
	crash_format_clipped(&text, 1, true);
	crash_format_clipped(&text, 0, true);
	assert_string_equal(buffer, "*** app (pid 41, thread 43) crashed: SIGABRT (6)\n"
				    "Thread 43 \"worker\" (crashed):\n"
				    "Thread 18446744073709551615:\n"
				    "  ... frames #3 to #4 repeat 2000 more times\n"
				    "  ... frame #3 repeats 1 more time\n"
				    "  ... 120 more frames are not shown\n"
				    "  ... at least 1 more frame is not shown\n"
				    "  ... the rest of the stack is not shown\n");
}

static void a_name_cannot_control_the_terminal(void **state)
{
	char buffer[128];
	struct crash_text text = crash_text_start(buffer, sizeof(buffer));

	(void)state;
	crash_text_escaped(&text, "é€😀 \n\x1b\x7f \xc2\x9b \xc0\x8a \xed\xa0\x80 \xe2\x82");
	assert_string_equal(buffer,
			    "é€😀 \\x0a\\x1b\\x7f \\xc2\\x9b \\xc0\\x8a \\xed\\xa0\\x80 \\xe2\\x82");
}

static void a_buffer_of_any_size_gets_whole_lines_and_no_more(void **state)
{
	const struct crash_frame_line frame = { .function = "é\n", .file = "/a.c", .line = 1234 };
	char whole[256], buffer[256];
	struct crash_text all = crash_text_start(whole, sizeof(whole));

	(void)state;
	for (int i = 0; i < 3; i++)
		crash_format_frame(&all, &frame);
	for (size_t size = 8; size < sizeof(buffer); size++) {
		struct crash_text text;

		memset(buffer, '!', sizeof(buffer));
		text = crash_text_start(buffer, size);
		for (int i = 0; i < 3; i++)
			crash_format_frame(&text, &frame);
		assert_int_equal(buffer[size], '!');
		assert_int_equal(strlen(buffer), text.length);
		assert_int_equal(buffer[text.length - 1], '\n');
		if (text.clipped) {
			assert_memory_equal(buffer, whole, text.length - 4);
			assert_true(strcmp(buffer + text.length - 4, "...\n") == 0 ||
				    strncmp(buffer, whole, text.length) == 0);
		} else {
			assert_string_equal(buffer, whole);
		}
	}
}

static struct crash_cycle find_slowly(const uint64_t *addresses, size_t count)
{
	struct crash_cycle best = { 1, 0 };

	for (size_t length = 1; length <= CRASH_CYCLE_MAX; length++) {
		size_t turns = 1;

		while ((turns + 1) * length <= count &&
		       memcmp(addresses, addresses + turns * length, length * 8) == 0)
			turns++;
		if ((turns - 1) * length >= CRASH_FOLD_MIN &&
		    turns * length > best.length * (best.repeats + 1))
			best = (struct crash_cycle){ length, turns - 1 };
	}
	return best;
}

static void the_cycle_that_covers_most_is_found(void **state)
{
	uint64_t addresses[300];
	int folds = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		const size_t count = 1 + random_below(300);
		const size_t period = 1 + random_below(round % 2 ? 8 : 70);
		struct crash_cycle found, expected;

		for (size_t i = 0; i < count; i++)
			addresses[i] = i < period || random_below(200) == 0 ? random_below(2)
									    : addresses[i - period];
		found = crash_find_cycle(addresses, count);
		expected = find_slowly(addresses, count);
		assert_int_equal(found.length, expected.length);
		assert_int_equal(found.repeats, expected.repeats);
		folds += found.repeats != 0;
	}
	assert_in_range(folds, 5000, 19000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_shows_its_module_only_if_something_is_unknown),
		cmocka_unit_test(the_other_lines_read_as_the_manual_has_them),
		cmocka_unit_test(a_name_cannot_control_the_terminal),
		cmocka_unit_test(a_buffer_of_any_size_gets_whole_lines_and_no_more),
		cmocka_unit_test(the_cycle_that_covers_most_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
