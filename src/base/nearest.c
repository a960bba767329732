#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/util.h"

enum {
	MAX_LENGTH = 40
};

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, in any letter case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[MAX_LENGTH + 1][MAX_LENGTH + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++)
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i && j) {
				best = SMALLER(cost[i - 1][j], cost[i][j - 1]) + 1;
				best = SMALLER(best,
					       cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
			}
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				best = SMALLER(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	return cost[a_length][b_length];
}

void nearest_consider(struct nearest *nearest, const char *name)
{
	const size_t typed = strlen(nearest->word), length = strlen(name);

	if (typed > MAX_LENGTH || length > MAX_LENGTH)
		return;

	const size_t distance = edit_distance(nearest->word, typed, name, length);
	const bool close = distance <= (LARGER(typed, length) + 1) / 3 ||
			   (typed > 2 && strcasestr(name, nearest->word));
	if (close && (!nearest->name || distance < nearest->distance)) {
		nearest->name = name;
		nearest->distance = distance;
	}
}
