/* What the parsers of declarations and of types share. Failures are false or null. */
#pragma once

#include <string.h>

#include "ctf/tsdl_lexer.h"

struct tsdl_parser {
	struct tsdl *schema;
	struct tsdl_lexer lexer;
	unsigned depth;
	struct error *error;
};

/* Zeroed memory that lives as long as the schema. */
void *tsdl_allocate(struct tsdl_parser *parser, size_t size);
struct tsdl_name *tsdl_intern(struct tsdl_parser *parser, const char *text);

const struct tsdl_type *tsdl_parse_type(struct tsdl_parser *parser);
bool tsdl_parse_typealias(struct tsdl_parser *parser);
bool tsdl_parse_typedef(struct tsdl_parser *parser);
bool tsdl_parse_value(struct tsdl_parser *parser, struct tsdl_value *value);
struct tsdl_name *tsdl_parse_word(struct tsdl_parser *parser);
enum tsdl_order tsdl_order_of(const struct tsdl_value *value);

/* These fill in the layouts, once the byte order is known. A stream comes before its events. */
bool tsdl_compile_trace(struct tsdl_parser *parser, const struct tsdl_type *packet_header);
bool tsdl_compile_class(struct tsdl_parser *parser, struct tsdl_class *class);

static inline bool tsdl_accept(struct tsdl_parser *parser, const char *text)
{
	if (parser->lexer.token == TOKEN_STRING || strcmp(parser->lexer.text, text) != 0)
		return false;
	tsdl_lex(&parser->lexer);
	return true;
}

static inline bool tsdl_unexpected(struct tsdl_parser *parser, const char *wanted)
{
	fail(parser->error, "usage", "expected %s before '%.40s'", wanted, parser->lexer.text);
	return false;
}

static inline bool tsdl_expect(struct tsdl_parser *parser, const char *text)
{
	return tsdl_accept(parser, text) || tsdl_unexpected(parser, text);
}
