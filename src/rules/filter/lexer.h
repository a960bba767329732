/* Reads the parts of a filter expression, and points at mistakes in it. One thread at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "rules/filter/program.h"

struct lexer {
	const char *expression;
	const char *at;
	struct buffer *program;
	struct error *error;
};

/* Moves past blanks and comments. */
bool lexer_skip(struct lexer *lexer);

/* The longest operator from `first` to `last` that comes next, or NODE_NONE. Does not move. */
enum node lexer_peek_operator(const struct lexer *lexer, enum node first, enum node last);

/* Appends the literal or the name that comes next, and returns its kind; NODE_NONE on an error. */
enum node lexer_read_value(struct lexer *lexer);

/* Both return false. The message shows the expression with a caret under `where`. */
bool lexer_fail(const struct lexer *lexer, const char *where, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
bool lexer_expected(const struct lexer *lexer, const char *what);
