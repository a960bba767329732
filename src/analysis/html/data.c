#include "analysis/html/data.h"

#include <inttypes.h>

#include "base/printable.h"
#include "base/util.h"

enum {
	MAX_FRAMES = 40000,
};

struct writer {
	struct buffer *page;
	struct html_limits limits;
	const struct html_timeline *timeline;
	const struct activity *activity;
	bool *is_named; /* For each of the activity's names, whether the page needs it. */
};

static void put(struct writer *writer, const char *text)
{
	buffer_append(writer->page, text, strlen(text));
}

/* Every value is written with a comma after it, which this takes back from the last. */
static void close_with(struct writer *writer, const char *bracket)
{
	struct buffer *page = writer->page;

	if (page->size && page->data[page->size - 1] == ',')
		page->size--;
	put(writer, bracket);
}

static void put_number(struct writer *writer, uint64_t number)
{
	buffer_printf(writer->page, "%" PRIu64 ",", number);
}

static void put_distance(struct writer *writer, int64_t from, int64_t to)
{
	put_number(writer, (uint64_t)to - (uint64_t)from);
}

static void put_text(struct writer *writer, const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	size_t at = 0;

	put(writer, "\"");
	while (bytes[at] && at < writer->limits.text) {
		const size_t size = printable_utf8_size(bytes + at);

		if (!size)
			buffer_printf(writer->page, "\\\\x%02x", bytes[at]);
		else if (strchr("<\"\\", bytes[at]))
			buffer_printf(writer->page, "\\u%04x", bytes[at]);
		else
			buffer_append(writer->page, bytes + at, size);
		at += LARGER(size, (size_t)1);
	}
	put(writer, bytes[at] ? "\\u2026\"," : "\",");
}

/* A list that is cut gets a sibling, NAME_count. The depth is that of the report's document. */
static void put_findings(struct writer *writer, json_t *value, size_t rows)
{
	const char *key;
	json_t *member;

	if (json_is_object(value)) {
		put(writer, "{");
		json_object_foreach(value, key, member) {
			const size_t most =
				strcmp(key, "histogram") ? writer->limits.rows : SIZE_MAX;

			if (json_array_size(member) > most)
				buffer_printf(writer->page, "\"%s_count\":%zu,", key,
					      json_array_size(member));
			buffer_printf(writer->page, "\"%s\":", key);
			put_findings(writer, member, most);
		}
		close_with(writer, "},");
	} else if (json_is_array(value)) {
		put(writer, "[");
		for (size_t i = 0; i < SMALLER(json_array_size(value), rows); i++)
			put_findings(writer, json_array_get(value, i), SIZE_MAX);
		close_with(writer, "],");
	} else if (json_is_string(value)) {
		put_text(writer, json_string_value(value));
	} else if (json_is_integer(value)) {
		buffer_printf(writer->page, "%lld,", (long long)json_integer_value(value));
	} else if (json_is_real(value)) {
		buffer_printf(writer->page, "%.9g,", json_real_value(value));
	} else {
		put(writer, json_is_null(value)	  ? "null,"
			    : json_is_true(value) ? "true,"
						  : "false,");
	}
}

static void put_cells(struct writer *writer, const struct html_track *track)
{
	int64_t time = writer->timeline->begin;

	put(writer, "\"cells\":[");
	for (uint32_t i = 0; i < track->count; i++) {
		const struct html_cell *cell = &track->cells[i];

		put_distance(writer, time, cell->start);
		put_distance(writer, cell->start, cell->last);
		put_number(writer, cell->events);
		put_number(writer, cell->hidden);
		time = cell->start;
		if (!cell->hidden)
			continue;
		put_distance(writer, cell->start, cell->until);
		for (int kind = 0; kind < ACTIVITY_KINDS; kind++)
			put_number(writer, cell->depths[kind]);
	}
	close_with(writer, "],");
}

/* Writes the slices from `at` on that share a track, a kind and a depth. Returns the next. */
static uint32_t put_row(struct writer *writer, uint32_t at)
{
	const struct html_timeline *timeline = writer->timeline;
	const struct html_slice *first = &timeline->slices[at];
	int64_t time = timeline->begin;

	buffer_printf(writer->page, "[%d,%d,", first->kind, first->depth);
	for (; at < timeline->slice_count; at++) {
		const struct html_slice *slice = &timeline->slices[at];

		if (slice->track != first->track || slice->kind != first->kind ||
		    slice->depth != first->depth)
			break;
		put_distance(writer, time, slice->start);
		put_number(writer, slice->length);
		put_number(writer, 2 * slice->name + slice->is_unbalanced);
		writer->is_named[slice->name] = true;
		time = slice->start;
	}
	close_with(writer, "],");
	return at;
}

static void put_tracks(struct writer *writer)
{
	const struct html_timeline *timeline = writer->timeline;
	uint32_t at = 0;

	put(writer, "\"tracks\":[");
	for (uint32_t number = 0; number < timeline->track_count; number++) {
		const struct html_track *track = &timeline->tracks[number];
		const struct activity_thread *thread = &track->thread;

		buffer_printf(writer->page,
			      "{\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"name\":", thread->pid,
			      thread->tid);
		put_text(writer, thread->name[0] ? thread->name : thread->process_name);
		if (thread->is_guess)
			put(writer, "\"is_guess\":true,");
		if (number == HTML_MAX_TRACKS)
			put(writer, "\"is_rest\":true,");
		put_cells(writer, track);
		put(writer, "\"rows\":[");
		while (at < timeline->slice_count && timeline->slices[at].track == number)
			at = put_row(writer, at);
		close_with(writer, "]},");
	}
	close_with(writer, "],");
}

static void put_timeline(struct writer *writer)
{
	const struct html_timeline *timeline = writer->timeline;

	put(writer, "\"timeline\":{\"duration\":");
	put_distance(writer, timeline->begin, timeline->end);
	buffer_printf(writer->page, "\"shift\":%u,\"kept\":%" PRIu32 ",\"hidden\":%" PRIu64 ",",
		      timeline->shift, timeline->slice_count, timeline->hidden);
	put_tracks(writer);
	put(writer, "\"losses\":[");
	for (uint32_t i = 0; i < timeline->loss_count; i++) {
		const struct html_mark *loss = &timeline->losses[i];

		put(writer, "[");
		put_distance(writer, timeline->begin, loss->start);
		put_distance(writer, timeline->begin, loss->end);
		put_number(writer, loss->events);
		put_number(writer, loss->packets);
		close_with(writer, "],");
	}
	close_with(writer, "],\"crashes\":[");
	for (uint32_t i = 0; i < timeline->crash_count; i++) {
		put(writer, "[");
		put_distance(writer, timeline->begin, timeline->crashes[i].start);
		put_number(writer, timeline->crashes[i].track);
		close_with(writer, "],");
	}
	close_with(writer, "]},");
}

/* The least time that leaves few enough frames. A parent has no less than any of its children. */
static uint64_t least_frame(const struct activity_node *nodes, uint32_t count)
{
	for (uint64_t least = 0;; least = 2 * least + 1) {
		uint32_t kept = 0;

		for (uint32_t i = 1; i < count; i++)
			kept += nodes[i].total_ns >= least;
		if (kept <= MAX_FRAMES || least == UINT64_MAX)
			return least;
	}
}

static void put_flame(struct writer *writer)
{
	uint32_t count = 0, kept = 0;
	const struct activity_node *nodes = activity_tree(writer->activity, &count);
	const uint64_t least = least_frame(nodes, count);

	put(writer, "\"flame\":{\"frames\":[");
	for (uint32_t i = 1; i < count && kept < MAX_FRAMES; i++) {
		const struct activity_node *node = &nodes[i];

		if (node->total_ns < least)
			continue;
		buffer_printf(writer->page,
			      "[%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%d,%" PRIu64 ",%" PRIu64
			      ",%" PRIu64 "],",
			      i, node->parent, node->name,
			      (int)activity_totals(writer->activity, node->name)->kind, node->calls,
			      node->self_ns, node->total_ns);
		writer->is_named[node->name] = true;
		kept++;
	}
	close_with(writer, "],\"least\":");
	put_number(writer, least);
	close_with(writer, "},");
}

void html_append_data(struct buffer *page, const struct html_timeline *timeline,
		      const struct activity *activity, json_t *findings, struct html_limits limits)
{
	const uint32_t names = activity_names(activity);
	AUTO_FREE bool *is_named = calloc((size_t)names + 1, sizeof(*is_named));
	struct writer writer = { page, limits, timeline, activity, is_named };

	if (!is_named) {
		page->failed = true;
		return;
	}
	put(&writer, "{\"findings\":");
	put_findings(&writer, findings, SIZE_MAX);
	put_timeline(&writer);
	put_flame(&writer);
	put(&writer, "\"names\":{");
	for (uint32_t name = 1; name < names; name++) {
		if (!is_named[name])
			continue;
		buffer_printf(page, "\"%" PRIu32 "\":", name);
		put_text(&writer, activity_name(activity, name));
	}
	close_with(&writer, "}}");
}
