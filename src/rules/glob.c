#include "rules/glob.h"

bool glob_matches(const char *pattern, const char *text, size_t length)
{
	/* Only the latest star ever needs to take more. */
	const char *after_star = NULL;
	size_t star_end = 0;

	for (size_t at = 0; at < length;) {
		const char *literal = pattern + (pattern[0] == '\\' && pattern[1]);

		if (*pattern == '*') {
			after_star = ++pattern;
			star_end = at;
			if (!*pattern)
				return true;
		} else if (*literal && *literal == text[at]) {
			pattern = literal + 1;
			at++;
		} else if (after_star) {
			pattern = after_star;
			at = ++star_end;
		} else {
			return false;
		}
	}
	while (*pattern == '*')
		pattern++;
	return !*pattern;
}
