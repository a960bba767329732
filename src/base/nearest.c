#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/util.h"

enum {
	MAX_LENGTH = 255
};

struct span {
	const char *text;
	size_t length;
};

static struct span whole(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/*
 * Insertions, deletions, replacements and swaps of neighbours, in any letter case. With `stars`,
 * one in `a` stands for any run. NEAREST_FAR if it takes more than `most`.
 */
static size_t edit_distance(struct span a, struct span b, bool stars, size_t most)
{
	size_t rows[3][MAX_LENGTH + 1];

	if (a.length > MAX_LENGTH || b.length > MAX_LENGTH)
		return NEAREST_FAR;
	for (size_t j = 0; j <= b.length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a.length; i++) {
		const size_t *above = rows[(i - 1) % 3], *before = rows[(i + 1) % 3];
		const size_t step = !(stars && a.text[i - 1] == '*');
		size_t *row = rows[i % 3], least = row[0] = above[0] + step;

		for (size_t j = 1; j <= b.length; j++) {
			row[j] = SMALLER(SMALLER(above[j], row[j - 1]) + step,
					 above[j - 1] + !same(a.text[i - 1], b.text[j - 1]));
			if (i > 1 && j > 1 && same(a.text[i - 1], b.text[j - 2]) &&
			    same(a.text[i - 2], b.text[j - 1]))
				row[j] = SMALLER(row[j], before[j - 2] + 1);
			least = SMALLER(least, row[j]);
		}
		if (least > most)
			return NEAREST_FAR;
	}
	return rows[a.length % 3][b.length] <= most ? rows[a.length % 3][b.length] : NEAREST_FAR;
}

static size_t typo_distance(struct span word, struct span name)
{
	const bool stars = memchr(word.text, '*', word.length);

	return edit_distance(word, name, stars,
			     stars ? word.length / 3 : (LARGER(word.length, name.length) + 1) / 3);
}

void nearest_consider(struct nearest *nearest, const char *name)
{
	const struct span word = whole(nearest->word), real = whole(name);
	const bool inside = word.length > 2 && strcasestr(name, nearest->word);
	const size_t distance =
		edit_distance(word, real, false,
			      inside ? MAX_LENGTH : (LARGER(word.length, real.length) + 1) / 3);

	if (distance != NEAREST_FAR && (!nearest->name || distance < nearest->distance)) {
		nearest->name = name;
		nearest->distance = distance;
	}
}

/* Failing a near miss, a name that shares its provider or its event is still of help. */
size_t nearest_event_distance(const char *pattern, const char *name)
{
	const struct span typed = whole(pattern), real = whole(name);
	const struct span provider = { name, strcspn(name, ":") };
	const struct span event = whole(name + provider.length + (name[provider.length] == ':'));
	const struct span typed_provider = { pattern, strcspn(pattern, ":") };
	size_t distance = typo_distance(typed, real);

	if (typed_provider.length == typed.length) {
		distance = SMALLER(distance, typo_distance(typed, provider));
		distance = SMALLER(distance, typo_distance(typed, event));
	}
	if (distance != NEAREST_FAR)
		return distance;
	if ((typed.length > 2 && strcasestr(name, pattern)) ||
	    !edit_distance(typed_provider, provider, false, 0) ||
	    (typed_provider.length < typed.length &&
	     !edit_distance(whole(pattern + typed_provider.length + 1), event, false, 0)))
		return edit_distance(typed, real, true, MAX_LENGTH);
	return NEAREST_FAR;
}
