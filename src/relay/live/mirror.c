/* Turns a trace's whole metadata into the increments that a viewer takes. */
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "relay/live/feed.h"

#define SIGNATURE "/* CTF 1.8 */\n"

/*
 * babeltrace 1 forgets named types between batches, and crashes when a new stream class uses one.
 * It gets that class's streams in another trace, so stand-ins do.
 */
static const char stand_ins[] =
	SIGNATURE "struct packet_context { integer { size = 8; align = 8; } unused; };\n"
		  "struct event_header { integer { size = 8; align = 8; } unused; };\n";

/* A viewer waits for ever for a trace's first metadata, even if the trace has gone. */
static void put_empty_trace(const struct feed *feed, struct buffer *unsent)
{
	buffer_printf(unsent, SIGNATURE);
	for (int bits = 8; bits <= 64; bits *= 2)
		buffer_printf(unsent, "typealias integer { size = %d; align = 8; } := uint%d_t;\n",
			      bits, bits);
	buffer_printf(unsent,
		      "trace { major = 1; minor = 8; byte_order = le;\n%s};%s%s"
		      "stream { id = 0; event.header := struct event_header; "
		      "packet.context := struct packet_context; };\n",
		      CTF_PACKET_HEADER_DECLARATION,
		      *feed->clock ? feed->clock
				   : "clock { name = monotonic; freq = 1000000000; };",
		      CTF_PACKET_DECLARATIONS);
}

static bool load(struct feed *feed, const struct mirror *mirror, struct buffer *text)
{
	const struct live_trace *trace = TAILQ_FIRST(&mirror->cursors)->file->trace;
	AUTO_CLOSE int fd = session_open_file(feed->watch.session, trace, "metadata");
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !status.st_size ||
	    status.st_size > CHANGE_MAX_METADATA || !buffer_reserve(text, (size_t)status.st_size) ||
	    pread(fd, text->data, (size_t)status.st_size, 0) != status.st_size)
		return false;
	text->size = (size_t)status.st_size;
	text->data[text->size] = '\0';
	return true;
}

/* If the sender measured its clock's offset anew, time could go back from one trace to the next. */
static void put_whole(struct feed *feed, const struct buffer *text, struct buffer *unsent)
{
	static const char closing[] = "\n};";
	const char *clock = strstr(text->data, "\nclock {\n");
	const char *end = clock ? strstr(clock, closing) : NULL;
	const size_t size = end ? (size_t)(end - clock) + strlen(closing) : 0;

	if (!size || size >= sizeof(feed->clock)) {
		buffer_append(unsent, text->data, text->size);
		return;
	}
	if (!*feed->clock)
		memcpy(feed->clock, clock, size);

	const size_t before = (size_t)(clock - text->data);
	buffer_append(unsent, text->data, before);
	buffer_append(unsent, feed->clock, strlen(feed->clock));
	buffer_append(unsent, clock + size, text->size - before - size);
}

static bool extend(struct feed *feed, struct mirror *mirror, const struct buffer *text)
{
	const size_t known = mirror->declared.size;

	if (!declarations_update(&mirror->declared, text->data, text->size))
		return false;

	const size_t more = mirror->declared.size - known;
	if (!mirror->revision) {
		put_whole(feed, text, &mirror->unsent);
	} else if (more) {
		const char *start = feed->old_viewer ? stand_ins : SIGNATURE;

		buffer_append(&mirror->unsent, start, strlen(start));
		buffer_append(&mirror->unsent, text->data + text->size - more, more);
	}
	return true;
}

enum freshness mirror_refresh(struct feed *feed, struct mirror *mirror,
			      const struct live_view *view)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const size_t before = mirror->unsent.size;

	if (mirror->broken)
		return MIRROR_BROKEN;
	if (mirror->revision == view->revision)
		return MIRROR_FRESH;
	if (load(feed, mirror, &text)) {
		mirror->broken = !extend(feed, mirror, &text);
	} else {
		if (!view->trace_gone && patience_lasts(&mirror->patience, view))
			return MIRROR_LATER;
		if (!mirror->revision)
			put_empty_trace(feed, &mirror->unsent);
		mirror->broken = true;
	}
	mirror->patience.failing = false;
	mirror->revision = view->revision;
	feed->held += mirror->unsent.size - before;
	return mirror->broken ? MIRROR_BROKEN : MIRROR_FRESH;
}
