/* Filters against a plain evaluator, their messages and limits, and damaged programs. */
#include "rules/filter/program.h"

#include "filter_reference.h"

/* Null if the program does not link. */
static struct filter *link_exactly(const void *program, size_t size)
{
	const size_t needed = filter_link(program, size, &scope, NULL, 0);
	struct filter *filter = needed ? malloc(needed) : NULL;

	assert_int_equal(filter_link(program, size, &scope, filter, needed), needed);
	return filter;
}

static void compile(const char *expression, struct buffer *program)
{
	struct error error;

	if (!filter_compile(expression, program, &error))
		fail_msg("%s: %s", expression, error.message);
}

static bool passes_screen(const struct filter *filter, const struct filter_input *input)
{
	const struct filter_screen screen = filter_get_screen(filter);
	uint64_t word;

	memcpy(&word, (const char *)input->scalars + screen.word * sizeof(word), sizeof(word));
	return filter_screen_passes(&screen, word);
}

static bool accepts(const char *expression, const struct filter_input *input)
{
	AUTO_BUFFER struct buffer program = { 0 };

	compile(expression, &program);

	AUTO_FREE struct filter *filter = link_exactly(program.data, program.size);
	return filter && passes_screen(filter, input) && filter_accepts(filter, input);
}

static void make_condition(struct term *term, struct buffer *program)
{
	do
		make_term(term, 1 + (int)random_below(4));
	while (term->real);
	compile(term->text, program);
}

static void random_filters_agree_with_a_plain_evaluator(void **state)
{
	size_t accepted = 0, screened_out = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		AUTO_BUFFER struct buffer program = { 0 };
		struct term term;

		make_condition(&term, &program);

		AUTO_FREE struct filter *filter = link_exactly(program.data, program.size);
		assert_non_null(filter);
		for (size_t i = 0; i < ROWS; i++) {
			const bool expected = !term.values[i].undefined && term.values[i].integer;

			if (filter_accepts(filter, &rows[i].input) != expected)
				fail_msg("%s should be %d in row %zu", term.text, expected, i);
			if (!passes_screen(filter, &rows[i].input)) {
				assert_false(expected);
				screened_out++;
			}
			accepted += expected;
		}
	}
	assert_in_range(accepted, 5000 * ROWS, 15000 * ROWS);
	assert_true(screened_out > 0);
}

static void every_field_compares_with_every_edge(void **state)
{
	(void)state;
	for (size_t n = 0; n < INTEGER_FIELDS * COUNT_OF(edges) * 6; n++) {
		const size_t field = n / 6 % INTEGER_FIELDS;
		const char *symbol = operators[FIRST_COMPARISON + n % 6].symbol;
		const int64_t edge = edges[n / 6 / INTEGER_FIELDS];
		char forward[64], backward[64];

		snprintf(forward, 64, "%s %s %" PRId64, fields[field].name, symbol, edge);
		snprintf(backward, 64, "%" PRId64 " %s %s", edge, symbol, fields[field].name);
		for (const struct row *row = rows; row < rows + ROWS; row++) {
			const int64_t value = row->integers[field];

			assert_int_equal(accepts(forward, &row->input), COMPARE(value, edge));
			assert_int_equal(accepts(backward, &row->input), COMPARE(edge, value));
		}
	}
}

static void damaged_programs_are_refused_or_run_safely(void **state)
{
	size_t linked = 0;

	(void)state;
	for (int round = 0; round < 40000; round++) {
		AUTO_BUFFER struct buffer program = { 0 }, reason = { 0 };
		struct term term;

		make_condition(&term, &program);
		for (uint64_t i = random_below(3); i < 3; i++) {
			char *at = program.data + random_below(program.size);

			if (random_below(4))
				*at = (char)random_below(random_below(4) ? NODE_COUNT : 256);
			else if (program.size > 1)
				memmove(at, at + 1, program.data + --program.size - at);
		}

		AUTO_FREE char *bytes = copy(program.data, program.size);
		AUTO_FREE struct filter *filter = link_exactly(bytes, program.size);
		assert_int_equal(filter_explain(bytes, program.size, &scope, &reason), !filter);
		assert_int_equal(!reason.size, !!filter);
		for (size_t i = 0; filter && i < 4; i++)
			filter_accepts(filter, &PICK(rows).input);
		linked += !!filter;
	}
	assert_true(linked > 1000);
}

static void foreign_and_overdeep_programs_are_refused(void **state)
{
	AUTO_BUFFER struct buffer program = { 0 }, reason = { 0 };

	(void)state;
	compile("1", &program);
	program.data[0]++;
	assert_true(filter_explain(program.data, program.size, &scope, &reason));
	assert_non_null(strstr(reason.data, "another version"));
	program.data[0]--;
	for (int i = 0; i < MAX_OPERANDS; i++)
		buffer_append(&program, (char[9]){ NODE_INTEGER }, 9);
	for (int i = 0; i < MAX_OPERANDS; i++)
		buffer_append(&program, &(char){ NODE_ADD }, 1);
	assert_null(link_exactly(program.data, program.size));
	assert_null(link_exactly(NULL, 0));
}

static void text_that_is_no_filter_gets_a_message(void **state)
{
	static const char *const parts[] = { "(",    ")",  "[",	   "]",	   "\"",   "'",	 "\\",
					     "*",    "/",  "$",	   "$ctx", ".",	   "0x", "1",
					     "e",    "i8", "&&",   "==",   "-",	   ">",	 " ",
					     "name", "\n", "\x1b", "\xc3", "\xa9", "L" };

	(void)state;
	for (int round = 0; round < 40000; round++) {
		AUTO_BUFFER struct buffer text = { 0 }, program = { 0 }, reason = { 0 };
		struct error error;

		for (uint64_t i = random_below(8); i < 8; i++)
			buffer_printf(&text, "%s", PICK(parts));

		AUTO_FREE char *exact = copy(text.data, text.size + 1);
		if (!filter_compile(exact, &program, &error)) {
			assert_string_equal(error.code, "filter");
			assert_int_equal(error.message[strlen(error.message) - 1], '^');
			assert_null(strchr(error.message, '\x1b'));
		} else if (filter_explain(program.data, program.size, &scope, &reason)) {
			assert_null(strstr(reason.data, "damaged"));
		}
	}
}

static void literals_and_edge_cases_mean_what_the_manual_says(void **state)
{
	static const char *const hold[] = {
		"2 & 2 == 2",
		"010 == 8 && 0X1f == 31 && 7ULL == 7",
		"0x1p4 == 16. && .5f == 5e-1",
		"0xffffffffffffffff == -1",
		"-8 >> 60 == 15",
		"-7 / 2 == -3 && -7 % 2 == -1",
		"9223372036854775807 + 1 < 0",
		"(1 << 63) / -1 == 1 << 63",
		"1 || 1 / 0",
		"1 /* one */ ==\r\n\t1 // so",
		"'a' == 97 && 'a' == \"a\" && '\\n' + 1 == 11",
		"name == \"a\\*\\\\\\\"\"",
		"name == \"*\\*\\\\*\"",
		"name == L'a**'",
		"name != \"a\\*\"",
		"code == \"xy\" && code[1] == 'y' && code[3] == 0",
		"pair[1] == 0 && list[2] == 0",
		"$ctx . procname [ 0 ] == 'p'",
		"$ctx.vtid-1 == 4",
		"1 || $app.a:b == 1",
		"!(0 && $app.a:b)",
		"(1 && 5) == 5",
		"!(0.5 && 1)",
	};
	static const char *const reject[] = {
		"1 / 0 || 1",	   "!(1 % 0)",		"1 / 0.0 > 0",	      "!(1 << 64)",
		"!(1 >> -1)",	   "!list[3]",		"!list[0x100000000]", "1 || pair[2]",
		"1 || missing",	   "1 || $ctx.missing", "0 || $app.a:b || 1", "1 || i8.x[1][2]->y",
		"name == \"\\*\"",
	};
	const unsigned char scalars[48] = { [44] = 3 };
	const struct furrow_piece pieces[] = { { "a*\\\"", 4 }, { 0 }, { "\1", 1 }, { "xy", 2 } };
	const struct filter_input input = { scalars, pieces, &(struct contexts){ 5, "p" } };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(hold); i++)
		if (!accepts(hold[i], &input))
			fail_msg("%s should hold", hold[i]);
	for (size_t i = 0; i < COUNT_OF(reject); i++)
		if (accepts(reject[i], &input))
			fail_msg("%s should not hold", reject[i]);
}

static void assert_refused(const char *expression, const char *part)
{
	AUTO_BUFFER struct buffer program = { 0 };
	struct error error;

	assert_false(filter_compile(expression, &program, &error));
	if (!strstr(error.message, part))
		fail_msg("no '%s' in: %s", part, error.message);
}

static void a_syntax_error_points_at_its_column(void **state)
{
	static const char *const cases[][2] = {
		{ "a == = 3", "column 6: expected a field, a number or a string, not '='" },
		{ "a = 3", "write '=='\n  a = 3\n    ^" },
		{ "\"\u00e9\" ==\ta b", "\n  \"\u00e9\" == a b\n           ^" },
		{ "", "column 1: expected a field, a number or a string, but the filter ends" },
		{ "(a > 1", "column 7: expected an operator or ')'" },
		{ "a > 1 AND b", "column 7: expected an operator, not 'AND'; write '&&'" },
		{ "a == \"x", "column 6: expected a closing \"" },
		{ "a == \"\\q\"", "column 7: expected one of" },
		{ "a[-1]", "column 3: expected a constant index" },
		{ "a > 09", "column 6: expected an octal digit" },
		{ "a > 10ms", "column 7: expected the end of the number, not 'ms'" },
		{ "a > 18446744073709551616", "column 5: expected a number that fits" },
		{ "$env.x", "column 1: expected $ctx.NAME" },
		{ "a /* b", "column 3: expected '*/'" },
		{ "a & 1.5", "column 5: expected an integer for '&'" },
		{ "a + 1 == \"x\"", "column 10: expected a number" },
		{ "a < \"*x\"", "column 5: expected '==' or '!='" },
		{ "\"a*\" == \"*b\"", "column 9: expected a field" },
		{ "\"a > 3\"", "column 1: expected a condition" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
}

static char *repeated(const char *before, const char *middle, const char *after, int count)
{
	struct buffer text = { 0 };

	for (int i = 0; i <= 2 * count; i++)
		buffer_printf(&text, "%s", i < count ? before : i == count ? middle : after);
	return text.data;
}

static void limits_are_reached_and_then_named(void **state)
{
	AUTO_FREE char *longest = repeated("1+", "1", "", MAX_EXPRESSION_LENGTH / 2);
	AUTO_FREE char *too_long = repeated(" ", "1", "", MAX_EXPRESSION_LENGTH);
	AUTO_FREE char *deepest = repeated("1+(", "1", ")", MAX_NESTING);
	AUTO_FREE char *too_deep = repeated("(", "1", ")", MAX_NESTING + 1);
	AUTO_FREE char *fullest = repeated("1|1*(", "1|1", ")", MAX_OPERANDS / 2 - 1);
	AUTO_FREE char *too_full = repeated("1|1*(", "1", ")", MAX_OPERANDS / 2);
	AUTO_FREE char *long_and_wrong = repeated("i8 == 1 || ", "#", " || i8 == 2", 1000);

	(void)state;
	assert_true(accepts(longest, &rows->input));
	assert_true(accepts(deepest, &rows->input));
	assert_true(accepts(fullest, &rows->input));
	assert_refused(too_long, "65535 bytes");
	assert_refused(too_deep, "64 levels");
	assert_refused(too_full, "128 values");
	assert_refused(long_and_wrong, "column 11001");
	assert_refused(long_and_wrong, "...\n                                                   "
				       "              ^");
}

static void a_filter_that_cannot_apply_says_why(void **state)
{
	static const char *const cases[][2] = {
		{ "nmae == 3", "it has no field 'nmae'; did you mean 'name'?" },
		{ "vtid == 3", "it has no field 'vtid'; did you mean '$ctx.vtid'?" },
		{ "$ctx.prio", "filters have no context '$ctx.prio'" },
		{ "i8 && $app.a:b == 1",
		  "it needs '$app.a:b', and furrow has no application contexts" },
		{ "name > 3", "the field 'name' is a string, and is compared with an integer" },
		{ "\"x\" == $ctx.vtid",
		  "the context 'vtid' is an integer, and is compared with a string" },
		{ "state == \"on\"", "the field 'state' is an enumeration, and is compared with a "
				     "string; write the label's number" },
		{ "list == 1", "the field 'list' is a sequence, and is compared with an integer; "
			       "name one element, as in list[0]" },
		{ "twice & 1",
		  "the field 'twice' is a floating-point number, but '&' needs an integer" },
		{ "i8 || name", "the field 'name' is a string, but '||' needs a number" },
		{ "name", "the field 'name' is a string, and is compared with nothing" },
		{ "pair[2]", "the index is past the end of 'pair', whose length is 2" },
		{ "i8[0]",
		  "the field 'i8' is an integer, but only an array or a sequence takes an index" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_BUFFER struct buffer program = { 0 }, reason = { 0 };

		compile(cases[i][0], &program);
		assert_true(filter_explain(program.data, program.size, &scope, &reason));
		assert_string_equal(reason.data, cases[i][1]);
		assert_null(link_exactly(program.data, program.size));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_filters_agree_with_a_plain_evaluator),
		cmocka_unit_test(every_field_compares_with_every_edge),
		cmocka_unit_test(damaged_programs_are_refused_or_run_safely),
		cmocka_unit_test(foreign_and_overdeep_programs_are_refused),
		cmocka_unit_test(text_that_is_no_filter_gets_a_message),
		cmocka_unit_test(literals_and_edge_cases_mean_what_the_manual_says),
		cmocka_unit_test(a_syntax_error_points_at_its_column),
		cmocka_unit_test(limits_are_reached_and_then_named),
		cmocka_unit_test(a_filter_that_cannot_apply_says_why),
	};

	for (size_t i = 0; i < ROWS; i++)
		fill_row(&rows[i]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
