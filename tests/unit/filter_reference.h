/* Random filters, and a plain evaluator that shares no code with the real one. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "filter_rows.h"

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
