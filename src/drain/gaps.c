#include "drain/gaps.h"

#include <string.h>

#include "base/util.h"

enum {
	/* Some 400 MiB of a ring that is always full. Past that, the last gap takes the losses. */
	MOST_GAPS = 2048
};

struct gap {
	uint64_t position, losses;
};

static size_t gap_count(const struct gaps *gaps)
{
	return gaps->queue.size / sizeof(struct gap);
}

void gaps_add(struct gaps *gaps, uint64_t position, uint64_t losses)
{
	struct gap *queue = (struct gap *)gaps->queue.data;
	const size_t count = gap_count(gaps);

	if (!losses)
		return;
	gaps->losses += losses;
	/* What finds no memory stays in the total, until the queue is cleared. */
	if (count == MOST_GAPS || (count && queue[count - 1].position >= position))
		queue[count - 1].losses += losses;
	else
		buffer_append(&gaps->queue, &(struct gap){ position, losses }, sizeof(*queue));
}

uint64_t gaps_next(const struct gaps *gaps)
{
	return gap_count(gaps) ? ((const struct gap *)gaps->queue.data)->position : UINT64_MAX;
}

uint64_t gaps_take_before(struct gaps *gaps, uint64_t position)
{
	struct gap *queue = (struct gap *)gaps->queue.data;
	uint64_t losses = 0;
	size_t taken = 0;

	for (; taken < gap_count(gaps) && queue[taken].position < position; taken++)
		losses += queue[taken].losses;
	if (taken == gap_count(gaps))
		return gaps_clear(gaps);
	gaps->queue.size -= taken * sizeof(*queue);
	memmove(queue, queue + taken, gaps->queue.size);
	gaps->losses -= losses;
	return losses;
}

uint64_t gaps_clear(struct gaps *gaps)
{
	const uint64_t losses = gaps->losses;

	buffer_free(&gaps->queue);
	*gaps = (struct gaps){ 0 };
	return losses;
}
