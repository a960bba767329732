#include "tracer/garbage.h"

#include "tracer/heap.h"
#include "tracer/thread.h"

static struct garbage *pile;

void garbage_add(struct garbage *garbage)
{
	garbage->epoch = threads_advance();
	garbage->next = pile;
	pile = garbage;
}

bool garbage_collect(void)
{
	const uintptr_t reached = pile ? threads_epoch() : 0;

	for (struct garbage **link = &pile; *link;) {
		struct garbage *garbage = *link;

		if (garbage->epoch > reached) {
			link = &garbage->next;
			continue;
		}
		*link = garbage->next;
		if (garbage->release)
			garbage->release(garbage->memory);
		heap_free(garbage->memory);
	}
	return pile;
}
