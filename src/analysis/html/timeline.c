#include "analysis/html/timeline.h"

#include "base/util.h"

static void cover(struct html_timeline *timeline, int64_t start, int64_t end)
{
	if (UNLIKELY(!timeline->has_begun)) {
		timeline->has_begun = true;
		timeline->begin = timeline->end = start;
	}
	timeline->begin = SMALLER(timeline->begin, start);
	timeline->end = LARGER(timeline->end, end);
}

static struct html_track *track_of(struct html_timeline *timeline,
				   const struct activity_thread *thread)
{
	const uint32_t number = SMALLER(thread->number, (uint32_t)HTML_MAX_TRACKS);

	timeline->track_count = LARGER(timeline->track_count, number + 1);
	timeline->tracks[number].thread = *thread;
	return &timeline->tracks[number];
}

static void merge_cells(struct html_cell *into, const struct html_cell *cell)
{
	into->last = LARGER(into->last, cell->last);
	into->until = LARGER(into->until, cell->until);
	into->events += cell->events;
	into->hidden += cell->hidden;
	for (int kind = 0; kind < ACTIVITY_KINDS; kind++)
		into->depths[kind] = LARGER(into->depths[kind], cell->depths[kind]);
}

static bool resize_track(struct html_timeline *timeline, struct html_track *track,
			 uint32_t capacity)
{
	struct html_cell *cells = reallocarray(track->cells, capacity, sizeof(*cells));

	if (!cells) {
		timeline->failed = true;
		return false;
	}
	track->cells = cells;
	track->capacity = capacity;
	return true;
}

static void widen_cells(struct html_timeline *timeline)
{
	const unsigned shift = ++timeline->shift;

	timeline->cell_count = 0;
	for (uint32_t number = 0; number < timeline->track_count; number++) {
		struct html_track *track = &timeline->tracks[number];
		struct html_cell *cells = track->cells;
		uint32_t last = 0;

		if (!track->count)
			continue;
		for (uint32_t i = 1; i < track->count; i++) {
			if (cells[i].start >> shift == cells[last].start >> shift)
				merge_cells(&cells[last], &cells[i]);
			else
				cells[++last] = cells[i];
		}
		track->count = last + 1;
		timeline->cell_count += track->count;
		/* Else each thread in turn could hold on to the whole budget. */
		if (track->capacity > 4 * track->count)
			resize_track(timeline, track, 2 * track->count);
	}
}

/* The track's last cell, or a new one if `time` lies beyond it. Null if memory ran out. */
static struct html_cell *newest_cell(struct html_timeline *timeline, struct html_track *track,
				     int64_t time)
{
	/* It ends before the shift is 64, for then a track has two cells at most. */
	while (UNLIKELY(timeline->cell_count >= HTML_MAX_CELLS))
		widen_cells(timeline);
	if (LIKELY(track->count)) {
		struct html_cell *cell = &track->cells[track->count - 1];

		if (LIKELY(time >> timeline->shift <= cell->start >> timeline->shift))
			return cell;
	}
	if (track->count == track->capacity && !resize_track(timeline, track, 2 * track->count + 2))
		return NULL;
	timeline->cell_count++;
	track->cells[track->count] =
		(struct html_cell){ .start = time, .last = time, .until = time };
	return &track->cells[track->count++];
}

static void hide_slice(struct html_timeline *timeline, const struct html_slice *slice)
{
	struct html_track *track = &timeline->tracks[slice->track];
	struct html_cell *cell = newest_cell(timeline, track, slice->start);

	if (!cell)
		return;
	if (cell->start > slice->start) {
		uint32_t low = 0, high = track->count - 1;

		while (high - low > 1) {
			const uint32_t middle = (low + high) / 2;

			if (track->cells[middle].start <= slice->start)
				low = middle;
			else
				high = middle;
		}
		cell = &track->cells[low];
	}

	const int64_t end = (int64_t)((uint64_t)slice->start + slice->length);
	cell->until = LARGER(cell->until, end);
	cell->depths[slice->kind] = LARGER(cell->depths[slice->kind], slice->depth + 1);
	cell->hidden++;
	timeline->hidden++;
}

/* Of two equally long ones the inner goes first, so that no slice outlasts its parent here. */
static bool is_lesser(const struct html_slice *a, const struct html_slice *b)
{
	return a->length != b->length ? a->length < b->length : a->depth > b->depth;
}

/* The slices are a heap with the least at its top. */
static void push_slice(struct html_timeline *timeline, const struct html_slice *slice)
{
	struct html_slice *heap = timeline->slices;
	uint32_t at = timeline->slice_count++;

	for (; at && is_lesser(slice, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = *slice;
}

static void replace_least_slice(struct html_timeline *timeline, const struct html_slice *slice)
{
	struct html_slice *heap = timeline->slices;
	uint32_t at = 0;

	for (uint32_t child = 1; child < HTML_MAX_SLICES; child = 2 * at + 1) {
		child += child + 1 < HTML_MAX_SLICES && is_lesser(&heap[child + 1], &heap[child]);
		if (!is_lesser(&heap[child], slice))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = *slice;
}

void html_timeline_slice(struct html_timeline *timeline, const struct activity_slice *ended)
{
	const int64_t end = LARGER(ended->start, ended->end);
	const struct html_slice slice = {
		.start = ended->start,
		.length = (uint64_t)end - (uint64_t)ended->start,
		.name = ended->name,
		.track = track_of(timeline, ended->thread) - timeline->tracks,
		.depth = ended->depth,
		.kind = ended->kind,
		.is_unbalanced = ended->is_unbalanced,
	};
	const bool is_full = timeline->slice_count == HTML_MAX_SLICES;

	cover(timeline, slice.start, end);
	if (slice.track == HTML_MAX_TRACKS || (is_full && !is_lesser(timeline->slices, &slice))) {
		hide_slice(timeline, &slice);
	} else if (is_full) {
		hide_slice(timeline, timeline->slices);
		replace_least_slice(timeline, &slice);
	} else {
		push_slice(timeline, &slice);
	}
}

static void add_loss(struct html_timeline *timeline, const struct ctf_item *item)
{
	struct html_mark *marks = timeline->losses;
	const int64_t end = LARGER(item->time, item->until);

	if (timeline->loss_count == HTML_MAX_MARKS) {
		timeline->loss_count /= 2;
		for (size_t i = 0; i < timeline->loss_count; i++) {
			const struct html_mark a = marks[2 * i], b = marks[2 * i + 1];

			marks[i] = (struct html_mark){ .start = SMALLER(a.start, b.start),
						       .end = LARGER(a.end, b.end),
						       .events = a.events + b.events,
						       .packets = a.packets + b.packets };
		}
	}
	cover(timeline, item->time, end);
	marks[timeline->loss_count++] = (struct html_mark){
		.start = item->time,
		.end = end,
		.events = item->kind == CTF_ITEM_LOST_EVENTS ? item->count : 0,
		.packets = item->kind == CTF_ITEM_LOST_PACKETS ? item->count : 0,
	};
}

void html_timeline_item(struct html_timeline *timeline, const struct ctf_item *item,
			const struct activity_thread *thread)
{
	if (UNLIKELY(item->kind != CTF_ITEM_EVENT)) {
		add_loss(timeline, item);
		return;
	}

	struct html_track *track = track_of(timeline, thread);
	struct html_cell *cell = newest_cell(timeline, track, item->time);
	const char *name = item->cursor->event->name;

	if (!cell)
		return;
	cover(timeline, item->time, item->time);
	cell->last = LARGER(cell->last, item->time);
	cell->events++;
	if (name && name[0] == 'f' && !strcmp(name, "furrow:crash") &&
	    timeline->crash_count < HTML_MAX_MARKS)
		timeline->crashes[timeline->crash_count++] =
			(struct html_mark){ .start = item->time,
					    .track = track - timeline->tracks };
}

static int compare_slices(const void *first, const void *second)
{
	const struct html_slice *a = first, *b = second;

	if (a->track != b->track)
		return a->track - b->track;
	if (a->kind != b->kind)
		return a->kind - b->kind;
	if (a->depth != b->depth)
		return a->depth - b->depth;
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->length > b->length) - (a->length < b->length);
}

void html_timeline_sort(struct html_timeline *timeline)
{
	qsort(timeline->slices, timeline->slice_count, sizeof(*timeline->slices), compare_slices);
}

void html_timeline_release(struct html_timeline *timeline)
{
	for (uint32_t number = 0; number < timeline->track_count; number++)
		free(timeline->tracks[number].cells);
}
