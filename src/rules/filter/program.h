/*
 * A compiled filter as the daemon publishes it: a byte that holds the version, then nodes in
 * postfix order. A node is a byte and its argument, unaligned, in the machine's byte order. There
 * is no way to write a jump, so no program can loop.
 */
#pragma once

enum {
	PROGRAM_VERSION = 1,
	MAX_EXPRESSION_LENGTH = 65535,
	MAX_PROGRAM_SIZE = 8 * MAX_EXPRESSION_LENGTH,
	MAX_NESTING = 64,   /* Of parentheses and unary operators. */
	MAX_OPERANDS = 128, /* That wait for their operator at one time. */
};

/* The numbers are part of the format. */
enum node {
	NODE_NONE,

	/* With eight bytes. */
	NODE_INTEGER,
	NODE_FLOAT,
	NODE_INDEX, /* Into the field or context before it. */

	/* With terminated text. */
	NODE_FIELD,
	NODE_CONTEXT,
	NODE_APP_CONTEXT,
	NODE_STRING,
	NODE_CHARACTER, /* A string of one byte, which is a number beside a number. */
	NODE_PREFIX,	/* A string that was followed by its only star. */
	NODE_GLOB,	/* For glob_matches(). */

	NODE_PLUS,
	NODE_NEGATE,
	NODE_NOT,
	NODE_COMPLEMENT,

	NODE_ADD,
	NODE_SUBTRACT,
	NODE_MULTIPLY,
	NODE_DIVIDE,

	/* For integers only. */
	NODE_REMAINDER,
	NODE_SHIFT_LEFT,
	NODE_SHIFT_RIGHT,
	NODE_BIT_AND,
	NODE_BIT_XOR,
	NODE_BIT_OR,

	NODE_LESS,
	NODE_AT_MOST,
	NODE_GREATER,
	NODE_AT_LEAST,
	NODE_EQUAL,
	NODE_UNEQUAL,

	/* These two stand between their operands, and NODE_JOIN follows the second. */
	NODE_AND,
	NODE_OR,
	NODE_JOIN,

	NODE_COUNT
};

static inline int node_compares(enum node node)
{
	return node >= NODE_LESS && node <= NODE_UNEQUAL;
}

static inline int node_needs_integers(enum node node)
{
	return node == NODE_COMPLEMENT || (node >= NODE_REMAINDER && node <= NODE_BIT_OR);
}

/* How an operator is written; null for other nodes. */
static inline const char *node_symbol(enum node node)
{
	static const char *const symbols[NODE_COUNT] = {
		[NODE_PLUS] = "+",	  [NODE_NEGATE] = "-",	     [NODE_NOT] = "!",
		[NODE_COMPLEMENT] = "~",  [NODE_ADD] = "+",	     [NODE_SUBTRACT] = "-",
		[NODE_MULTIPLY] = "*",	  [NODE_DIVIDE] = "/",	     [NODE_REMAINDER] = "%",
		[NODE_SHIFT_LEFT] = "<<", [NODE_SHIFT_RIGHT] = ">>", [NODE_BIT_AND] = "&",
		[NODE_BIT_XOR] = "^",	  [NODE_BIT_OR] = "|",	     [NODE_LESS] = "<",
		[NODE_AT_MOST] = "<=",	  [NODE_GREATER] = ">",	     [NODE_AT_LEAST] = ">=",
		[NODE_EQUAL] = "==",	  [NODE_UNEQUAL] = "!=",     [NODE_AND] = "&&",
		[NODE_OR] = "||",
	};

	return symbols[node];
}
