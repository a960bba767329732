#include "rules/glob.h"

#include <string.h>

static const char *unquoted(const char *pattern)
{
	return pattern + (pattern[0] == '\\' && pattern[1]);
}

bool glob_matches(const char *pattern, const char *text, size_t length)
{
	/* Only the latest star ever needs to take more. */
	const char *after_star = NULL;
	size_t star_end = 0;

	for (size_t at = 0; at < length;) {
		const char *literal = unquoted(pattern);

		if (*pattern == '*') {
			after_star = ++pattern;
			star_end = at;
			if (!*pattern)
				return true;
		} else if (*literal && *literal == text[at]) {
			pattern = literal + 1;
			at++;
		} else if (after_star) {
			/* Filters match on the write path, so skip to where the rest could start.
			 */
			const char *next = memchr(text + star_end + 1, *unquoted(after_star),
						  length - star_end - 1);

			if (!next)
				return false;
			pattern = after_star;
			at = star_end = (size_t)(next - text);
		} else {
			return false;
		}
	}
	while (*pattern == '*')
		pattern++;
	return !*pattern;
}
