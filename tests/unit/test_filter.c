/* Filters against a plain evaluator, their messages and limits, and damaged programs. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "rules/filter.h"
#include "rules/filter/program.h"
#include "unit.h"

#define PICK(array) ((array)[random_below(COUNT_OF(array))])
#define SCALAR(name, type, size, flags) \
	{ \
		name, FURROW_SHAPE_SCALAR, FURROW_TYPE_##type, size, flags, 0, NULL \
	}

enum {
	INTEGER_FIELDS = 9,
	ROWS = 24
};

static const struct furrow_label labels[] = { { "on", 1, 1, 0 }, { 0 } };

/* In this order, several lie across two words. */
static const struct furrow_field fields[] = {
	SCALAR("i8", SIGNED, 1, 0),
	SCALAR("u64", UNSIGNED, 8, 0),
	SCALAR("u16", UNSIGNED, 2, FURROW_FLAG_HIDDEN),
	SCALAR("i32", SIGNED, 4, 0),
	SCALAR("i16", SIGNED, 2, 0),
	SCALAR("u32", UNSIGNED, 4, 0),
	SCALAR("net", SIGNED, 2, FURROW_FLAG_BIG_ENDIAN),
	{ "state", FURROW_SHAPE_SCALAR, FURROW_TYPE_UNSIGNED, 1, 0, 0, labels },
	SCALAR("i64", SIGNED, 8, 0),
	SCALAR("single", FLOAT, 4, 0),
	SCALAR("twice", FLOAT, 8, 0),
	{ "name", FURROW_SHAPE_STRING, FURROW_TYPE_UNSIGNED, 1, 0, 0, NULL },
	{ "pair", FURROW_SHAPE_ARRAY, FURROW_TYPE_SIGNED, 4, 0, 2, NULL },
	SCALAR("_list_length", UNSIGNED, 1, 0),
	{ "list", FURROW_SHAPE_SEQUENCE, FURROW_TYPE_SIGNED, 4, 0, 0, NULL },
	{ "code", FURROW_SHAPE_ARRAY, FURROW_TYPE_UNSIGNED, 1, FURROW_FLAG_TEXT, 4, NULL },
	{ 0 },
};

struct contexts {
	int32_t vtid;
	char procname[4];
};

static bool find_context(void *argument, const char *name, struct furrow_field *field,
			 uint32_t *offset)
{
	const bool vtid = !strcmp(name, "vtid");

	(void)argument;
	*field = fields[vtid ? 3 : 15];
	*offset = vtid ? offsetof(struct contexts, vtid) : offsetof(struct contexts, procname);
	return vtid || !strcmp(name, "procname");
}

static const struct filter_scope scope = { fields, find_context, NULL };

/* One event. Each part is allocated at its exact size, for the sanitizer to guard. */
static struct row {
	int64_t integers[INTEGER_FIELDS];
	double single, twice;
	int32_t items[3];
	uint8_t length;
	const char *name, *code;
	struct filter_input input;
} rows[ROWS];

static const int64_t edges[] = { 0,	    1,	       2,	  3,	      7,
				 63,	    64,	       -1,	  -2,	      127,
				 128,	    -128,      -129,	  255,	      256,
				 32767,	    -32768,    65535,	  65536,      INT32_MAX,
				 INT32_MIN, INT64_MAX, INT64_MIN, UINT32_MAX, INT64_MAX - 1 };
static const double reals[] = { 0, 0.5, 1, -1, 2.5, 127, -0.25, 1e30, NAN };
static const char *const words[] = { "", "a", "ab", "abab", "b", "ba", "a*" };

static void *copy(const void *data, size_t size)
{
	return size ? memcpy(malloc(size), data, size) : NULL;
}

static void fill_row(struct row *row)
{
	unsigned char scalars[48] = { 0 }, *at = scalars;
	struct contexts contexts = { 0 };
	char code[4] = { 0 };

	for (size_t i = 0; i < INTEGER_FIELDS; i++) {
		const unsigned size = fields[i].size, unused = 64 - 8 * size;
		const uint64_t bits = (uint64_t)PICK(edges) << unused;
		const bool big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ||
				 (fields[i].flags & FURROW_FLAG_BIG_ENDIAN);

		row->integers[i] = fields[i].type == FURROW_TYPE_SIGNED ? (int64_t)bits >> unused
									: (int64_t)(bits >> unused);
		for (unsigned byte = 0; byte < size; byte++)
			*at++ = (uint8_t)(bits >> (unused + 8 * (big ? size - 1 - byte : byte)));
	}

	const float single = (float)PICK(reals);
	row->single = single;
	row->twice = PICK(reals);
	row->length = random_below(4);
	row->name = PICK(words);
	row->code = PICK(words);
	for (size_t i = 0; i < COUNT_OF(row->items); i++)
		row->items[i] = (int32_t)PICK(edges);
	memcpy(mempcpy(mempcpy(at, &single, 4), &row->twice, 8), &row->length, 1);
	memcpy(code, row->code, strnlen(row->code, 4));
	memcpy(contexts.procname, code, 4);
	contexts.vtid = row->items[2];

	struct furrow_piece pieces[] = { { row->name, strlen(row->name) },
					 { row->items, 8 },
					 { row->items, row->length * sizeof(int32_t) },
					 { code, 4 } };
	for (size_t i = 0; i < COUNT_OF(pieces); i++)
		pieces[i].data = copy(pieces[i].data, pieces[i].size);
	row->input =
		(struct filter_input){ copy(scalars, sizeof(scalars)), copy(pieces, sizeof(pieces)),
				       copy(&contexts, sizeof(contexts)) };
}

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

static bool accepts(const char *expression, const struct filter_input *input)
{
	AUTO_BUFFER struct buffer program = { 0 };

	compile(expression, &program);

	AUTO_FREE struct filter *filter = link_exactly(program.data, program.size);
	return filter && filter_accepts(filter, input);
}

/* A random expression, and its value in every row by the plainest means. */
struct term {
	char text[2048];
	int precedence;
	bool real;
	struct value {
		bool undefined;
		int64_t integer;
		double real;
	} values[ROWS];
};

static const struct {
	const char *symbol;
	int precedence;
} operators[] = { { "||", 1 }, { "&&", 2 }, { "||", 1 }, { "&&", 2 }, { "==", 3 },
		  { "!=", 3 }, { "<", 4 },  { "<=", 4 }, { ">", 4 },  { ">=", 4 },
		  { "+", 9 },  { "-", 9 },  { "*", 10 }, { "/", 10 }, { "%", 10 },
		  { "|", 5 },  { "^", 6 },  { "&", 7 },	 { "<<", 8 }, { ">>", 8 } };

enum {
	FIRST_COMPARISON = 4,
	FIRST_ARITHMETIC = 10,
	FIRST_FOR_INTEGERS = 14,
	TIGHTEST = 11
};

#define IS(text) (!strcmp(symbol, text))
#define COMPARE(a, b) \
	(IS("==")   ? (a) == (b) \
	 : IS("!=") ? (a) != (b) \
	 : IS("<")  ? (a) < (b) \
	 : IS("<=") ? (a) <= (b) \
	 : IS(">")  ? (a) > (b) \
		    : (a) >= (b))

static struct value integer_value(int64_t integer)
{
	return (struct value){ false, integer, (double)integer };
}

static struct value real_value(double real)
{
	return (struct value){ false, fabs(real) < 0x1p63 ? (int64_t)real : INT64_MIN, real };
}

static struct value evaluate(size_t which, bool real, struct value a, struct value b)
{
	static const struct value undefined = { .undefined = true };
	const char *symbol = operators[which].symbol;
	const uint64_t x = a.integer, y = b.integer;

	if (a.undefined)
		return undefined;
	if (which < FIRST_COMPARISON && !!x == IS("||"))
		return integer_value(!!x);
	if (b.undefined || ((IS("/") || IS("%")) && b.real == 0) ||
	    ((IS("<<") || IS(">>")) && y > 63))
		return undefined;
	if (which < FIRST_COMPARISON)
		return integer_value(b.integer);
	if (which < FIRST_ARITHMETIC)
		return integer_value(real ? COMPARE(a.real, b.real)
					  : COMPARE(a.integer, b.integer));
	if (real)
		return real_value(IS("+")   ? a.real + b.real
				  : IS("-") ? a.real - b.real
				  : IS("*") ? a.real * b.real
					    : a.real / b.real);
	if (a.integer == INT64_MIN && b.integer == -1 && (IS("/") || IS("%")))
		return integer_value(IS("/") ? INT64_MIN : 0);
	if (IS("/") || IS("%"))
		return integer_value(IS("/") ? a.integer / b.integer : a.integer % b.integer);
	return integer_value((int64_t)(IS("+")	  ? x + y
				       : IS("-")  ? x - y
				       : IS("*")  ? x * y
				       : IS("|")  ? x | y
				       : IS("^")  ? x ^ y
				       : IS("&")  ? x & y
				       : IS("<<") ? x << y % 64
						  : x >> y % 64));
}

#define LEAF(value, ...) \
	do { \
		snprintf(term->text, sizeof(term->text), __VA_ARGS__); \
		for (const struct row *row = rows; row < rows + ROWS; row++) \
			term->values[row - rows] = (value); \
	} while (0)

static void make_leaf(struct term *term)
{
	const size_t choice = random_below(16), field = random_below(INTEGER_FIELDS);
	const size_t index = random_below(3);
	const char *symbol = operators[FIRST_COMPARISON + random_below(6)].symbol;
	const char *word = words[random_below(COUNT_OF(words) - 1)];
	const int64_t integer = PICK(edges);
	const double real = reals[random_below(COUNT_OF(reals) - 1)];

	term->real = choice < 3;
	term->precedence = choice >= 3 && choice < 6 ? 3 : TIGHTEST;
	if (choice == 0)
		LEAF(real_value(real), "%.17e", real);
	else if (choice < 3)
		LEAF(real_value(choice == 1 ? row->single : row->twice), "%s",
		     choice == 1 ? "single" : "twice");
	else if (choice == 3)
		LEAF(integer_value(COMPARE(strcmp(row->name, row->code), 0)), "name %s code",
		     symbol);
	else if (choice == 4)
		LEAF(integer_value(COMPARE(strcmp(word, row->code), 0)), "\"%s\" %s $ctx.procname",
		     word, symbol);
	else if (choice == 5)
		LEAF(integer_value(index ? !!strstr(row->name, word)
					 : !strncmp(row->name, word, strlen(word))),
		     "name == \"%s%s*\"", index ? "*" : "", word);
	else if (choice == 6)
		LEAF(index < row->length ? integer_value(row->items[index])
					 : (struct value){ .undefined = true },
		     "list[%zu]", index);
	else if (choice == 7)
		LEAF(integer_value(row->items[index]), "%s",
		     ((const char *[]){ "pair[0]", "pair[1]", "$ctx.vtid" })[index]);
	else if (choice < 12)
		LEAF(integer_value(row->integers[field]), "%s", fields[field].name);
	else
		LEAF(integer_value(integer), index ? "%" PRId64 : "%#" PRIx64, integer);
}

static void add_text(struct term *term, const char *before, const struct term *part, int precedence)
{
	const size_t used = strlen(term->text), room = sizeof(term->text) - used;

	assert_true((size_t)snprintf(term->text + used, room,
				     part->precedence < precedence ? "%s(%s)" : "%s %s ", before,
				     part->text) < room);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void make_term(struct term *term, int depth)
{
	struct term a, b;

	if (!depth || !random_below(5)) {
		make_leaf(term);
		return;
	}
	make_term(&a, depth - 1);
	term->text[0] = '\0';
	if (!random_below(6)) {
		const char *symbol =
			((const char *[]){ "!", "-", "+", "~" })[random_below(4 - a.real)];

		add_text(term, symbol, &a, term->precedence = TIGHTEST);
		term->real = a.real && !IS("!");
		for (size_t i = 0; i < ROWS; i++) {
			const struct value x = a.values[i];

			term->values[i] =
				IS("+")	  ? x
				: IS("!") ? integer_value(x.real == 0)
				: IS("~") ? integer_value(~x.integer)
				: a.real  ? real_value(-x.real)
					  : integer_value((int64_t)(0 - (uint64_t)x.integer));
			term->values[i].undefined = x.undefined;
		}
		return;
	}
	make_term(&b, depth - 1);

	const bool real = a.real || b.real;
	const size_t which = random_below(real ? FIRST_FOR_INTEGERS : COUNT_OF(operators));
	term->precedence = operators[which].precedence;
	term->real = real && which >= FIRST_ARITHMETIC;
	add_text(term, "", &a, term->precedence);
	add_text(term, operators[which].symbol, &b, term->precedence + 1);
	for (size_t i = 0; i < ROWS; i++)
		term->values[i] = evaluate(which, real, a.values[i], b.values[i]);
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
	size_t accepted = 0;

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
			accepted += expected;
		}
	}
	assert_in_range(accepted, 5000 * ROWS, 15000 * ROWS);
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
