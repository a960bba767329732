#include "rules/filter/lexer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define NAME_CHARACTERS LETTERS DIGITS ":"

/* Characters of a long expression that are shown on each side of a mistake. */
enum {
	SHOWN = 60
};

static bool is_among(char c, const char *set)
{
	return c && strchr(set, c);
}

/* The bytes of the printable UTF-8 character at `text`; zero for anything else. */
static size_t printable_size(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	const size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return bytes[0] >= ' ' && bytes[0] <= '~';
	for (size_t i = 1; i < size; i++)
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;

	const unsigned start = (unsigned)bytes[0] << 8 | bytes[1];
	const bool control = start < 0xc2a0;
	const bool invalid = (start >= 0xe080 && start < 0xe0a0) ||
			     (start >= 0xeda0 && start < 0xee00) ||
			     (start >= 0xf080 && start < 0xf090) || start >= 0xf490;
	return control || invalid ? 0 : size;
}

static const char *next_character(const char *text)
{
	const size_t size = printable_size(text);

	return text + (size ? size : 1);
}

bool lexer_fail(const struct lexer *lexer, const char *where, const char *format, ...)
{
	char cause[256], line[2 * SHOWN * 4 + 1], *out = line;
	const char *at = lexer->expression;
	int before = 0;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);

	for (const char *scan = at; scan < where; scan = next_character(scan))
		if (++before > SHOWN)
			at = next_character(at);
	for (int i = 0; *at && i < 2 * SHOWN; i++, at = next_character(at))
		if (printable_size(at))
			out = mempcpy(out, at, printable_size(at));
		else
			*out++ = is_among(*at, "\t\r\n") ? ' ' : '?';
	*out = '\0';

	const char *cut = before > SHOWN ? "..." : "";
	return fail(lexer->error, "filter", "bad filter at column %d: %s\n  %s%s%s\n  %*s^",
		    before + 1, cause, cut, line, *at ? "..." : "",
		    SMALLER(before, SHOWN) + (int)strlen(cut), "");
}

static const char *advice(const char *at, size_t length)
{
	static const struct {
		const char *typed, *advice;
	} rows[] = {
		{ "=", "; to compare, write '=='" },
		{ "and", "; write '&&'" },
		{ "or", "; write '||'" },
		{ "\u201c", "; write straight quotes" },
		{ "\u2018", "; write straight quotes" },
	};

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (strlen(rows[i].typed) == length && !strncasecmp(at, rows[i].typed, length))
			return rows[i].advice;
	return "";
}

bool lexer_expected(const struct lexer *lexer, const char *what)
{
	const char *at = lexer->at;
	const size_t word = strspn(at, LETTERS DIGITS);
	const size_t length = word ? SMALLER(word, 40) : printable_size(at);

	if (!*at)
		return lexer_fail(lexer, at, "expected %s, but the filter ends", what);
	if (!length)
		return lexer_fail(lexer, at, "expected %s, not the byte 0x%02x", what,
				  (unsigned char)*at);
	return lexer_fail(lexer, at, "expected %s, not '%.*s'%s", what, (int)length, at,
			  advice(at, length));
}

bool lexer_skip(struct lexer *lexer)
{
	for (;;) {
		lexer->at += strspn(lexer->at, " \t\r\n");
		if (!strncmp(lexer->at, "//", 2)) {
			lexer->at += strcspn(lexer->at, "\n");
		} else if (!strncmp(lexer->at, "/*", 2)) {
			const char *end = strstr(lexer->at + 2, "*/");

			if (!end)
				return lexer_fail(lexer, lexer->at,
						  "expected '*/' to end this comment");
			lexer->at = end + 2;
		} else {
			return true;
		}
	}
}

enum node lexer_peek_operator(const struct lexer *lexer, enum node first, enum node last)
{
	enum node found = NODE_NONE;

	for (enum node node = first; node <= last; node++) {
		const char *symbol = node_symbol(node);

		if (symbol[0] == lexer->at[0] && (symbol[1] ? symbol[1] == lexer->at[1] : !found))
			found = node;
	}
	return found;
}

static enum node append(struct lexer *lexer, enum node node, const void *argument, size_t size)
{
	buffer_append(lexer->program, &(uint8_t){ node }, 1);
	buffer_append(lexer->program, argument, size);
	return node;
}

static bool end_number(struct lexer *lexer, const char *end, const char *suffixes, size_t most)
{
	const size_t suffix = strspn(end, suffixes);

	lexer->at = end + SMALLER(suffix, most);
	if (is_among(*lexer->at, "89") && !suffix)
		return lexer_expected(lexer, "an octal digit in a number that starts with 0");
	return !is_among(*lexer->at, LETTERS DIGITS ".") ||
	       lexer_expected(lexer, "the end of the number");
}

static bool read_integer(struct lexer *lexer, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(lexer->at, &end, 0);
	if (errno)
		return lexer_fail(lexer, lexer->at, "expected a number that fits in 64 bits");
	return end_number(lexer, end, "uUlL", 3);
}

static enum node read_number(struct lexer *lexer)
{
	const bool hex = !strncasecmp(lexer->at, "0x", 2);
	const char *digits = lexer->at + (hex ? 2 : 0);
	const char after = digits[strspn(digits, hex ? DIGITS "abcdefABCDEF" : DIGITS)];
	uint64_t integer;
	char *end;

	if (!is_among(after, hex ? ".pP" : ".eE"))
		return read_integer(lexer, &integer) ? append(lexer, NODE_INTEGER, &integer, 8)
						     : NODE_NONE;

	const double real = strtod(lexer->at, &end);
	if (isinf(real)) {
		lexer_fail(lexer, lexer->at, "expected a number that fits in a double");
		return NODE_NONE;
	}
	return end_number(lexer, end, "fFlL", 1) ? append(lexer, NODE_FLOAT, &real, 8) : NODE_NONE;
}

/* What a backslash before `c` stands for; zero if nothing. */
static char unescape(char c)
{
	static const char written[] = "\\*\"'nrt", meant[] = "\\*\"'\n\r\t";

	return is_among(c, written) ? meant[strchr(written, c) - written] : (char)0;
}

/* Finds the closing quote, and what kind of string it closes. */
static enum node scan_string(struct lexer *lexer)
{
	const char *start = lexer->at++;
	enum node node = NODE_STRING;
	size_t length = 0;

	for (; *lexer->at != *start; lexer->at++, length++) {
		const char *at = lexer->at;

		if (!at[0] || (at[0] == '\\' && !at[1])) {
			lexer_fail(lexer, start, "expected a closing %c for this string", *start);
			return NODE_NONE;
		}
		if (*at == '\\' && !unescape(*++lexer->at)) {
			lexer_fail(lexer, at, "expected one of \\ * \" ' n r t after a backslash");
			return NODE_NONE;
		}
		if (*at == '*' && node == NODE_STRING)
			node = NODE_PREFIX;
		else if (*at != '*' && node == NODE_PREFIX)
			node = NODE_GLOB;
	}
	return node == NODE_STRING && *start == '\'' && length == 1 ? NODE_CHARACTER : node;
}

static enum node read_string(struct lexer *lexer)
{
	const char *at = lexer->at + 1;
	const enum node node = scan_string(lexer);

	if (!node)
		return NODE_NONE;
	append(lexer, node, "", 0);
	for (; at < lexer->at && !(node == NODE_PREFIX && *at == '*'); at++) {
		char c = *at;

		if (c == '\\') {
			c = unescape(*++at);
			if (node == NODE_GLOB)
				buffer_append(lexer->program, "\\", 1);
		}
		buffer_append(lexer->program, &c, 1);
	}
	buffer_append(lexer->program, "", 1);
	lexer->at++;
	return node;
}

static bool read_word(struct lexer *lexer, bool context)
{
	if (!lexer_skip(lexer))
		return false;
	if (!is_among(*lexer->at, LETTERS))
		return lexer_expected(lexer, "a name");

	/* Only counters have hyphens in their names; elsewhere a hyphen subtracts. */
	const bool counter = context && !strncmp(lexer->at, "perf:", 5);
	const size_t length = strspn(lexer->at, counter ? NAME_CHARACTERS "-" : NAME_CHARACTERS);
	buffer_append(lexer->program, lexer->at, length);
	lexer->at += length;
	return lexer_skip(lexer);
}

static bool read_index(struct lexer *lexer, uint64_t *index)
{
	lexer->at++;
	if (!lexer_skip(lexer))
		return false;
	if (!is_among(*lexer->at, DIGITS))
		return lexer_expected(lexer, "a constant index of 0 or more");
	if (!read_integer(lexer, index) || !lexer_skip(lexer))
		return false;
	if (*lexer->at != ']')
		return lexer_expected(lexer, "']'");
	lexer->at++;
	return lexer_skip(lexer);
}

/* Fields do not nest, so all of `a.b[1].c[2]` but its last index is one name, which none has. */
static bool read_path(struct lexer *lexer, enum node node)
{
	bool indexed = false;
	uint64_t index = 0;

	append(lexer, node, "", 0);
	if (!read_word(lexer, node == NODE_CONTEXT))
		return false;
	while (is_among(*lexer->at, "[.") || !strncmp(lexer->at, "->", 2)) {
		if (indexed)
			buffer_printf(lexer->program, "[%llu]", (unsigned long long)index);
		indexed = *lexer->at == '[';
		if (!indexed) {
			lexer->at += *lexer->at == '.' ? 1 : 2;
			buffer_append(lexer->program, ".", 1);
		}
		if (indexed ? !read_index(lexer, &index) : !read_word(lexer, false))
			return false;
	}
	buffer_append(lexer->program, "", 1);
	if (indexed)
		append(lexer, NODE_INDEX, &index, 8);
	return true;
}

static enum node read_context(struct lexer *lexer)
{
	const char *start = lexer->at;
	const bool app = !strncmp(start, "$app", 4);
	const enum node node = app ? NODE_APP_CONTEXT : NODE_CONTEXT;

	if (app || !strncmp(start, "$ctx", 4)) {
		lexer->at += 4;
		if (!lexer_skip(lexer))
			return NODE_NONE;
	}
	if (*lexer->at != '.') {
		lexer_fail(lexer, start, "expected $ctx.NAME or $app.PROVIDER:NAME");
		return NODE_NONE;
	}
	lexer->at++;
	return read_path(lexer, node) ? node : NODE_NONE;
}

enum node lexer_read_value(struct lexer *lexer)
{
	/* LTTng takes the mark of a wide literal, and gives it no meaning. */
	if (lexer->at[0] == 'L' && is_among(lexer->at[1], "\"'"))
		lexer->at++;

	const char *at = lexer->at;
	if (is_among(*at, "\"'"))
		return read_string(lexer);
	if (is_among(at[*at == '.'], DIGITS))
		return read_number(lexer);
	if (*at == '$')
		return read_context(lexer);
	if (is_among(*at, LETTERS))
		return read_path(lexer, NODE_FIELD) ? NODE_FIELD : NODE_NONE;
	lexer_expected(lexer, "a field, a number or a string");
	return NODE_NONE;
}
