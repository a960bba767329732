/* Numbers and text as babeltrace2 writes them. Each function returns the end of what it wrote. */
#pragma once

#include "ctf/layout.h"

enum {
	/* The room that any number needs. */
	PRINT_MAX_NUMBER = 72,
	/* The room that one byte of text needs. */
	PRINT_MAX_ESCAPE = 4,
};

char *print_decimal(char *to, uint64_t number);
char *print_nine_digits(char *to, uint32_t number);
char *print_integer(char *to, const struct ctf_field *field, uint64_t number);

/* As "%g" does. */
char *print_real(char *to, double real);

/* What goes between the quotes of a string. */
char *print_escaped(char *to, const char *text, size_t length, bool for_terminal);

/* A name stays as it is, but for what a terminal would obey. */
char *print_name(char *to, const char *text, size_t length, bool for_terminal);
