/* Turns a trace's whole metadata into the increments that a viewer takes. */
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "relay/live/feed.h"

#define SIGNATURE "/* CTF 1.8 */\n"

/* A viewer waits for ever for a trace's first metadata, even if the trace has gone. */
static const char empty_trace[] = SIGNATURE
	"typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
	"typealias integer { size = 16; align = 8; signed = false; } := uint16_t;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
	"trace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n" CTF_PACKET_HEADER_DECLARATION
	"};\n"
	"clock { name = \"monotonic\"; freq = 1000000000; };\n" CTF_PACKET_DECLARATIONS
	"stream { id = 0; event.header := struct event_header; "
	"packet.context := struct packet_context; };\n";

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
	static const char key[] = "\n\toffset = ";
	const char *clock = strstr(text->data, "\nclock {\n");
	const char *found = clock ? strstr(clock, key) : NULL;
	const char *value = found ? found + strlen(key) : "";
	const size_t digits = strspn(value, "0123456789");

	if (!digits || digits >= sizeof(feed->clock_offset)) {
		buffer_append(unsent, text->data, text->size);
		return;
	}
	if (!*feed->clock_offset)
		memcpy(feed->clock_offset, value, digits);

	const size_t before = (size_t)(value - text->data);
	buffer_append(unsent, text->data, before);
	buffer_append(unsent, feed->clock_offset, strlen(feed->clock_offset));
	buffer_append(unsent, value + digits, text->size - before - digits);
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
		buffer_append(&mirror->unsent, SIGNATURE, strlen(SIGNATURE));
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
			buffer_append(&mirror->unsent, empty_trace, strlen(empty_trace));
		mirror->broken = true;
	}
	mirror->patience.failing = false;
	mirror->revision = view->revision;
	feed->held += mirror->unsent.size - before;
	return mirror->broken ? MIRROR_BROKEN : MIRROR_FRESH;
}
