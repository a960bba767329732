#include "tracer/screen.h"

struct filter_screen screens[MAX_SCREENS];

static int screens_end = SCREEN_NONE + 1;

static bool are_equal(const struct filter_screen *a, const struct filter_screen *b)
{
	return a->first == b->first && a->mask == b->mask && a->span == b->span &&
	       a->word == b->word;
}

int screen_add(struct filter_screen screen)
{
	if (!screen.mask)
		return SCREEN_NONE;
	for (int number = SCREEN_NONE + 1; number < screens_end; number++)
		if (are_equal(&screens[number], &screen))
			return number;
	if (screens_end == MAX_SCREENS)
		return SCREEN_NONE;
	screens[screens_end] = screen;
	return screens_end++;
}
