#include "ctf/tsdl_lexer.h"

#include <ctype.h>
#include <string.h>

#include "base/util.h"

static bool is_next(const struct tsdl_lexer *lexer, const char *text)
{
	const size_t size = strlen(text);

	return (size_t)(lexer->end - lexer->at) >= size && !memcmp(lexer->at, text, size);
}

/* False if a comment is not closed. */
static bool skip_blanks(struct tsdl_lexer *lexer)
{
	while (lexer->at < lexer->end) {
		const size_t left = lexer->end - lexer->at;

		if (isspace((unsigned char)*lexer->at)) {
			lexer->at++;
		} else if (is_next(lexer, "//")) {
			lexer->at = memchr(lexer->at, '\n', left) ?: lexer->end;
		} else if (is_next(lexer, "/*")) {
			const char *close = memmem(lexer->at + 2, left - 2, "*/", 2);

			lexer->at = close ? close + 2 : lexer->end;
			if (!close)
				return false;
		} else {
			break;
		}
	}
	return true;
}

static bool is_letter(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* Reads what follows a backslash, which is at least one character. */
static char lex_escape(struct tsdl_lexer *lexer)
{
	static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
	const char *letter = memchr(letters, *lexer->at, sizeof(letters) - 1);
	const bool is_hex = *lexer->at == 'x' || *lexer->at == 'X';
	const char *start = lexer->at + is_hex;
	char digits[4] = "", *stop;

	memcpy(digits, start, SMALLER(lexer->end - start, is_hex ? 2 : 3));

	const unsigned long code = strtoul(digits, &stop, is_hex ? 16 : 8);
	if (isxdigit((unsigned char)digits[0]) && stop > digits) {
		lexer->at = start + (stop - digits);
		return (char)code;
	}
	lexer->at++;
	return *(letter ? controls + (letter - letters) : lexer->at - 1);
}

static enum tsdl_token lex_string(struct tsdl_lexer *lexer)
{
	size_t length = 0;

	for (lexer->at++; lexer->at < lexer->end && *lexer->at != '"';) {
		char c = *lexer->at++;

		if (c == '\\' && lexer->at < lexer->end)
			c = lex_escape(lexer);
		if (length < TSDL_MAX_NAME)
			lexer->text[length++] = c;
	}
	lexer->text[length] = '\0';
	if (lexer->at == lexer->end)
		return TOKEN_BAD;
	lexer->at++;
	return TOKEN_STRING;
}

static enum tsdl_token lex_token(struct tsdl_lexer *lexer)
{
	lexer->text[0] = '\0';
	if (!skip_blanks(lexer))
		return TOKEN_BAD;
	if (lexer->at == lexer->end)
		return TOKEN_END;
	if (*lexer->at == '"')
		return lex_string(lexer);

	const char *start = lexer->at;
	enum tsdl_token token = TOKEN_SIGN;

	if (is_letter(*start)) {
		token = isdigit((unsigned char)*start) ? TOKEN_NUMBER : TOKEN_WORD;
		while (lexer->at < lexer->end &&
		       (is_letter(*lexer->at) || (token == TOKEN_WORD && *lexer->at == '.')))
			lexer->at++;
	} else {
		lexer->at += is_next(lexer, "...") ? 3 : is_next(lexer, ":=") ? 2 : 1;
	}

	const size_t length = lexer->at - start;
	if (length > TSDL_MAX_NAME)
		return TOKEN_BAD;
	memcpy(lexer->text, start, length);
	lexer->text[length] = '\0';
	if (token == TOKEN_NUMBER) {
		char *suffix;

		lexer->number = strtoull(lexer->text, &suffix, 0);
		if (suffix[strspn(suffix, "uUlL")])
			return TOKEN_BAD;
	}
	return token;
}

void tsdl_lex(struct tsdl_lexer *lexer)
{
	lexer->previous_end = lexer->at;
	lexer->token = lex_token(lexer);
}
