/* Prints the events of an open reading to standard output. Main thread only. */
#pragma once

#include "analysis/sieve.h"
#include "cli/reading.h"

struct view_style {
	bool colour, for_terminal, symbols;
};

/* Output that nobody reads any more ends it early, and is no failure. */
bool view_print_lines(struct reading *reading, struct sieve *sieve, struct view_style style,
		      struct error *error);
