/* Splits TSDL into tokens. */
#pragma once

#include "ctf/tsdl.h"

enum tsdl_token {
	TOKEN_END,
	TOKEN_WORD, /* With its dots, if it is a path. */
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_SIGN,
	TOKEN_BAD,
};

struct tsdl_lexer {
	const char *at, *end;
	const char *previous_end;
	enum tsdl_token token;
	char text[TSDL_MAX_NAME + 1]; /* A longer string is cut short. */
	uint64_t number;
};

void tsdl_lex(struct tsdl_lexer *lexer);
