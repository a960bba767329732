/* Reads a command line by the rows of its command. */
#pragma once

#include "cli/command.h"

/* `words` ends with null, and its first is the command's name. Stops early at --help. */
bool options_parse(struct call *call, char **words, struct error *error);

/* The index in `words`, which ends with null, of the word that a row holds in any letter case. */
int option_word(const struct call *call, size_t row, const char *const *words, struct error *error);

/* The value of the option with this long name; null if it was not given, or there is none. */
json_t *option_named(const struct call *call, const char *name);

/* The value of a row that holds a string, or null. */
static inline const char *option_text(const struct call *call, size_t row)
{
	return json_string_value(call->values[row]);
}
