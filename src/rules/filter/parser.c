/* From an expression to a program. It refuses what is wrong whatever types the fields have. */
#include <string.h>

#include "base/util.h"
#include "rules/filter.h"
#include "rules/filter/lexer.h"

struct parser {
	struct lexer lexer;
	int nesting;
	int operands;
};

/* A part of the expression. Its type is that of a literal, or one of these two. */
#define TYPE_UNKNOWN NODE_FIELD
#define TYPE_NUMBER NODE_ADD
struct term {
	enum node type;
	const char *start;
};

/* LTTng's order, in which bitwise operators bind tighter than comparisons. */
static const uint8_t precedence[NODE_COUNT] = {
	[NODE_OR] = 1,		[NODE_AND] = 2,	       [NODE_EQUAL] = 3,    [NODE_UNEQUAL] = 3,
	[NODE_LESS] = 4,	[NODE_AT_MOST] = 4,    [NODE_GREATER] = 4,  [NODE_AT_LEAST] = 4,
	[NODE_BIT_OR] = 5,	[NODE_BIT_XOR] = 6,    [NODE_BIT_AND] = 7,  [NODE_SHIFT_LEFT] = 8,
	[NODE_SHIFT_RIGHT] = 8, [NODE_ADD] = 9,	       [NODE_SUBTRACT] = 9, [NODE_MULTIPLY] = 10,
	[NODE_DIVIDE] = 10,	[NODE_REMAINDER] = 10,
};

static bool parse_binary(struct parser *parser, int loosest, struct term *left);

static void append(struct parser *parser, enum node node)
{
	buffer_append(parser->lexer.program, &(uint8_t){ node }, 1);
}

static bool is_pattern(const struct term *term)
{
	return term->type == NODE_PREFIX || term->type == NODE_GLOB;
}

static bool is_string(const struct term *term)
{
	return term->type == NODE_STRING || is_pattern(term);
}

static bool is_number(const struct term *term)
{
	return term->type == NODE_INTEGER || term->type == NODE_FLOAT || term->type == TYPE_NUMBER;
}

static bool check_operand(const struct parser *parser, enum node node, const struct term *term)
{
	if (is_string(term))
		return lexer_fail(&parser->lexer, term->start,
				  "expected a number for '%s', not a string", node_symbol(node));
	if (term->type == NODE_FLOAT && node_needs_integers(node))
		return lexer_fail(&parser->lexer, term->start,
				  "expected an integer for '%s', not a floating-point number",
				  node_symbol(node));
	return true;
}

static bool check_comparison(const struct parser *parser, enum node node, const struct term *left,
			     const struct term *right)
{
	const struct lexer *lexer = &parser->lexer;
	const struct term *glob = left->type == NODE_GLOB ? left : right;

	if (is_string(left) && is_number(right))
		return lexer_fail(lexer, right->start,
				  "expected a string to compare with a string");
	if (is_number(left) && is_string(right))
		return lexer_fail(lexer, right->start,
				  "expected a number to compare with a number");
	if (glob->type != NODE_GLOB)
		return true;
	if (is_pattern(left) && is_pattern(right))
		return lexer_fail(
			lexer, right->start,
			"expected a field to compare with a pattern, not another pattern");
	if (node != NODE_EQUAL && node != NODE_UNEQUAL)
		return lexer_fail(lexer, glob->start,
				  "expected '==' or '!=' with a pattern, not '%s'",
				  node_symbol(node));
	return true;
}

static enum node result_type(enum node node, const struct term *left, const struct term *right)
{
	if (node == NODE_NOT || node_needs_integers(node) || node >= NODE_LESS)
		return NODE_INTEGER;
	return left->type == NODE_FLOAT || right->type == NODE_FLOAT ? NODE_FLOAT : TYPE_NUMBER;
}

static bool parse_value(struct parser *parser, struct term *term)
{
	const enum node node = lexer_read_value(&parser->lexer);

	term->type = node == NODE_CONTEXT || node == NODE_APP_CONTEXT ? TYPE_UNKNOWN : node;
	if (node && ++parser->operands > MAX_OPERANDS)
		return lexer_fail(&parser->lexer, term->start,
				  "it nests too deeply: at most %d values can wait for an operator",
				  MAX_OPERANDS);
	return node;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it. */
static bool parse_unary(struct parser *parser, struct term *term)
{
	struct lexer *lexer = &parser->lexer;

	if (!lexer_skip(lexer))
		return false;

	const char *start = lexer->at;
	const enum node node = lexer_peek_operator(lexer, NODE_PLUS, NODE_COMPLEMENT);
	term->start = start;
	if (!node && *start != '(')
		return parse_value(parser, term);
	if (++parser->nesting > MAX_NESTING)
		return lexer_fail(lexer, start, "it nests too deeply: the limit is %d levels",
				  MAX_NESTING);
	lexer->at++;
	if (node) {
		if (!parse_unary(parser, term) || !check_operand(parser, node, term))
			return false;
		append(parser, node);
		term->type = result_type(node, term, term);
	} else {
		if (!parse_binary(parser, 1, term))
			return false;
		if (*lexer->at != ')')
			return lexer_expected(lexer, "an operator or ')'");
		lexer->at++;
	}
	term->start = start;
	parser->nesting--;
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING and MAX_OPERANDS bound it. */
static bool parse_binary(struct parser *parser, int loosest, struct term *left)
{
	struct lexer *lexer = &parser->lexer;

	if (!parse_unary(parser, left))
		return false;
	while (lexer_skip(lexer)) {
		const enum node node = lexer_peek_operator(lexer, NODE_ADD, NODE_OR);
		const bool logical = node == NODE_AND || node == NODE_OR;
		struct term right = { 0 };

		if (precedence[node] < loosest)
			return true;
		lexer->at += strlen(node_symbol(node));
		if (logical)
			append(parser, node);
		if (!parse_binary(parser, precedence[node] + 1, &right))
			return false;
		if (node_compares(node) ? !check_comparison(parser, node, left, &right)
					: !check_operand(parser, node, left) ||
						  !check_operand(parser, node, &right))
			return false;
		append(parser, logical ? NODE_JOIN : node);
		left->type = result_type(node, left, &right);
		parser->operands--;
	}
	return false;
}

bool filter_compile(const char *expression, struct buffer *program, struct error *error)
{
	struct parser parser = { .lexer = { expression, expression, program, error } };
	struct term whole = { 0 };

	if (strnlen(expression, MAX_EXPRESSION_LENGTH + 1) > MAX_EXPRESSION_LENGTH)
		return fail(error, "filter", "the filter is too long: the limit is %d bytes",
			    MAX_EXPRESSION_LENGTH);
	buffer_append(program, &(uint8_t){ PROGRAM_VERSION }, 1);
	if (!parse_binary(&parser, 1, &whole))
		return false;
	if (*parser.lexer.at)
		return lexer_expected(&parser.lexer, "an operator");
	if (is_string(&whole) || whole.type == NODE_CHARACTER || whole.type == NODE_FLOAT)
		return lexer_fail(&parser.lexer, whole.start, "expected a condition, not only a %s",
				  whole.type == NODE_FLOAT ? "floating-point number" : "string");
	return !program->failed || fail_memory(error);
}
