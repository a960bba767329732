/* One viewer's connection: reads its commands, and answers each. */
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "relay/live/feed.h"

enum {
	MAX_FEEDS = 64,
	MAX_CURSORS = 2 * LIVE_MAX_FILES,
	REPLY_PIECE = 64 << 10,
};

struct viewer {
	struct live *live;
	struct link *link;
	int idle_ms;
	struct error *error;
	struct buffer reply;
	bool greeted, listed, created;
	bool old; /* babeltrace 1 shows itself by listing sessions before it creates its own. */
	struct feed *feeds[MAX_FEEDS];
	struct cursor **cursors; /* By id. */
	size_t cursor_count;
	uint64_t last_id;
};

static void put_32(struct viewer *viewer, uint32_t value)
{
	value = htobe32(value);
	buffer_append(&viewer->reply, &value, sizeof(value));
}

static void put_64(struct viewer *viewer, uint64_t value)
{
	value = htobe64(value);
	buffer_append(&viewer->reply, &value, sizeof(value));
}

static bool flush(struct viewer *viewer)
{
	struct buffer *reply = &viewer->reply;

	if (reply->failed)
		return fail_memory(viewer->error);
	return !reply->size || link_write(viewer->link, reply->data, TAKE(reply->size, 0),
					  viewer->idle_ms, viewer->error);
}

static bool put_bytes(struct viewer *viewer, const void *data, size_t size)
{
	if (size > REPLY_PIECE)
		return flush(viewer) &&
		       link_write(viewer->link, data, size, viewer->idle_ms, viewer->error);
	if (size)
		buffer_append(&viewer->reply, data, size);
	return viewer->reply.size < REPLY_PIECE || flush(viewer);
}

/* The answer to an attachment, or to a request for streams, that brings none. */
static bool put_no_streams(struct viewer *viewer, uint32_t status)
{
	put_32(viewer, status);
	put_32(viewer, 0);
	return true;
}

static bool greet(struct viewer *viewer, const union live_request *request)
{
	const uint32_t major = be32toh(request->greeting.major);

	put_64(viewer, live_new_id(viewer->live));
	put_32(viewer, LIVE_MAJOR);
	put_32(viewer, LIVE_MINOR);
	put_32(viewer, CONNECTION_FOR_COMMANDS);
	viewer->greeted = true;
	if (major != LIVE_MAJOR)
		return flush(viewer) &&
		       fail(viewer->error, "protocol",
			    "the viewer speaks version %" PRIu32 " of the live protocol, not %d",
			    major, LIVE_MAJOR);
	return be32toh(request->greeting.type) == CONNECTION_FOR_COMMANDS ||
	       fail(viewer->error, "protocol", "the viewer asks for an unknown kind of connection");
}

static bool list_sessions(struct viewer *viewer, const union live_request *request)
{
	AUTO_BUFFER struct buffer listings = { 0 };

	(void)request;
	viewer->listed = true;
	live_list(viewer->live, &listings);
	if (listings.failed)
		return fail_memory(viewer->error);
	put_32(viewer, (uint32_t)(listings.size / sizeof(struct live_listing)));
	return put_bytes(viewer, listings.data, listings.size);
}

static bool create_session(struct viewer *viewer, const union live_request *request)
{
	(void)request;
	if (!TAKE(viewer->created, true))
		viewer->old = viewer->listed;
	put_32(viewer, LIVE_OK);
	return true;
}

static struct feed **find_feed(struct viewer *viewer, uint64_t session)
{
	for (size_t i = 0; i < MAX_FEEDS; i++)
		if (viewer->feeds[i] && viewer->feeds[i]->watch.session->id == session)
			return &viewer->feeds[i];
	return NULL;
}

static int compare_cursor(const void *id, const void *cursor)
{
	const uint64_t a = *(const uint64_t *)id, b = (*(struct cursor *const *)cursor)->id;

	return (a > b) - (a < b);
}

static struct cursor **find_cursor(const struct viewer *viewer, uint64_t id)
{
	if (!viewer->cursor_count)
		return NULL;
	return bsearch(&id, viewer->cursors, viewer->cursor_count, sizeof(struct cursor *),
		       compare_cursor);
}

static bool put_stream(struct viewer *viewer, const struct cursor *cursor, bool is_metadata)
{
	struct live_stream stream = {
		.id = htobe64(is_metadata ? cursor->mirror->id : cursor->id),
		.trace = htobe64(cursor->mirror->id),
		.is_metadata = htobe32(is_metadata),
	};

	session_trace_path(cursor->feed->watch.session, cursor->file->trace, stream.path,
			   sizeof(stream.path));
	snprintf(stream.name, sizeof(stream.name), "%s",
		 is_metadata ? "metadata" : cursor->file->name);
	return put_bytes(viewer, &stream, sizeof(stream));
}

/* Takes the references of all the files, even if it fails. */
static bool add_cursors(struct viewer *viewer, struct feed *feed, const struct buffer *starts)
{
	const size_t count = starts->size / sizeof(struct live_start);
	const size_t total = viewer->cursor_count + count;
	bool sound = (!starts->failed && total <= MAX_CURSORS) || fail_behind(feed, viewer->error);
	struct cursor **cursors =
		sound ? reallocarray(viewer->cursors, total + 1, sizeof(struct cursor *)) : NULL;

	if (cursors)
		viewer->cursors = cursors;
	else if (sound)
		sound = fail_memory(viewer->error);
	for (size_t i = 0; i < count; i++) {
		struct live_start start;

		memcpy(&start, starts->data + i * sizeof(start), sizeof(start));
		if (!sound) {
			session_drop_file(feed->watch.session, start.file);
			continue;
		}
		viewer->last_id += 2;

		struct cursor *cursor = cursor_new(feed, &start, viewer->last_id);
		if (cursor)
			viewer->cursors[viewer->cursor_count++] = cursor;
		else
			sound = fail_memory(viewer->error);
	}
	return sound;
}

static bool announce(struct viewer *viewer, struct feed *feed, const struct buffer *starts)
{
	const size_t first = viewer->cursor_count;
	uint32_t traces = 0;
	struct mirror *mirror;

	if (!add_cursors(viewer, feed, starts))
		return false;
	TAILQ_FOREACH(mirror, &feed->mirrors, in_feed)
		traces += !mirror->announced;
	put_32(viewer, LIVE_OK);
	put_32(viewer, traces + (uint32_t)(viewer->cursor_count - first));
	for (size_t i = first; i < viewer->cursor_count; i++) {
		const struct cursor *cursor = viewer->cursors[i];

		if ((!TAKE(cursor->mirror->announced, true) && !put_stream(viewer, cursor, true)) ||
		    !put_stream(viewer, cursor, false))
			return false;
	}
	return true;
}

static bool attach(struct viewer *viewer, const union live_request *request)
{
	const uint64_t id = be64toh(request->attach.session);
	const uint32_t from = be32toh(request->attach.from);
	AUTO_BUFFER struct buffer starts = { 0 };
	size_t place = 0;

	if (!viewer->created)
		return put_no_streams(viewer, ATTACH_NOT_CREATED);
	if (from != FROM_BEGINNING && from != FROM_NEWEST)
		return put_no_streams(viewer, ATTACH_BAD_SEEK);
	if (find_feed(viewer, id))
		return put_no_streams(viewer, ATTACH_ALREADY);
	while (place < MAX_FEEDS && viewer->feeds[place])
		place++;
	if (place == MAX_FEEDS)
		return fail(viewer->error, "limit", "a viewer may attach to %d sessions at most",
			    MAX_FEEDS);

	AUTO_FREE struct feed *feed = calloc(1, sizeof(*feed));
	if (!feed)
		return fail_memory(viewer->error);

	struct live_session *session = live_hold(viewer->live, id);
	if (!session)
		return put_no_streams(viewer, ATTACH_UNKNOWN);
	feed->old_viewer = viewer->old;
	TAILQ_INIT(&feed->mirrors);
	session_watch(session, &feed->watch, from == FROM_BEGINNING, &starts);
	viewer->feeds[place] = TAKE(feed, NULL);
	return announce(viewer, viewer->feeds[place], &starts);
}

static bool new_streams(struct viewer *viewer, const union live_request *request)
{
	struct feed **feed = find_feed(viewer, be64toh(request->id));
	AUTO_BUFFER struct buffer starts = { 0 };

	if (!feed)
		return put_no_streams(viewer, STREAMS_ERROR);

	const bool ended = session_take_files(&(*feed)->watch, &starts);
	if (starts.size || starts.failed)
		return announce(viewer, *feed, &starts);
	/* babeltrace2 drops the rest of its streams once it hears that the session is over. */
	return put_no_streams(viewer, ended && TAILQ_EMPTY(&(*feed)->mirrors) ? STREAMS_CLOSED
									      : STREAMS_NONE);
}

static void close_feed(struct viewer *viewer, struct feed *feed)
{
	size_t kept = 0;

	for (size_t i = 0; i < viewer->cursor_count; i++)
		if (viewer->cursors[i]->feed == feed)
			cursor_free(viewer->cursors[i]);
		else
			viewer->cursors[kept++] = viewer->cursors[i];
	viewer->cursor_count = kept;
	session_unwatch(&feed->watch);
	live_release(feed->watch.session);
	free(feed);
}

static bool detach(struct viewer *viewer, const union live_request *request)
{
	struct feed **feed = find_feed(viewer, be64toh(request->id));

	if (feed)
		close_feed(viewer, TAKE(*feed, NULL));
	put_32(viewer, feed ? LIVE_OK : DETACH_UNKNOWN);
	return true;
}

static bool next_index(struct viewer *viewer, const union live_request *request)
{
	const uint64_t id = be64toh(request->id);
	struct cursor **cursor = find_cursor(viewer, id);
	/* Streams have the even ids. */
	const bool was_known = id && id % 2 == 0 && id <= viewer->last_id;
	struct live_index index = { .status = was_known ? INDEX_CLOSED : INDEX_ERROR };

	if (cursor && !cursor_next(*cursor, &index, viewer->error))
		return false;
	if (cursor && index.status == INDEX_CLOSED) {
		const size_t after = --viewer->cursor_count - (size_t)(cursor - viewer->cursors);

		cursor_free(*cursor);
		memmove(cursor, cursor + 1, after * sizeof(struct cursor *));
	}
	put_64(viewer, index.offset);
	put_64(viewer, index.packet_bits);
	put_64(viewer, index.content_bits);
	put_64(viewer, index.begin);
	put_64(viewer, index.end);
	put_64(viewer, index.discarded);
	put_64(viewer, index.stream_class);
	put_32(viewer, index.status);
	put_32(viewer, index.flags);
	return true;
}

/* Only the packet of a stream's last index can be had. */
static bool get_packet(struct viewer *viewer, const union live_request *request)
{
	struct cursor **found = find_cursor(viewer, be64toh(request->packet.stream));
	const struct cursor *cursor = found ? *found : NULL;
	const uint64_t at = be64toh(request->packet.offset) - (cursor ? cursor->packet_offset : 0);
	const uint32_t size = be32toh(request->packet.size);
	const bool exists =
		cursor && size && at < cursor->packet_size && size <= cursor->packet_size - at;
	const bool undescribed = exists && cursor->mirror->unsent.size;

	if (!exists || undescribed) {
		put_32(viewer, PACKET_ERROR);
		put_32(viewer, 0);
		put_32(viewer, undescribed ? FLAG_NEW_METADATA : 0);
		return true;
	}
	put_32(viewer, LIVE_OK);
	put_32(viewer, size);
	put_32(viewer, 0);
	return put_bytes(viewer, cursor->packet + at, size);
}

static struct mirror *find_mirror(const struct viewer *viewer, uint64_t id)
{
	struct mirror *mirror;

	for (size_t i = 0; i < MAX_FEEDS; i++)
		if (viewer->feeds[i])
			TAILQ_FOREACH(mirror, &viewer->feeds[i]->mirrors, in_feed)
				if (mirror->id == id)
					return mirror;
	return NULL;
}

/* Never the status of an error, on which babeltrace2 later aborts. */
static bool get_metadata(struct viewer *viewer, const union live_request *request)
{
	struct mirror *mirror = find_mirror(viewer, be64toh(request->id));
	AUTO_BUFFER struct buffer text = { 0 };

	if (mirror) {
		const struct cursor *cursor = TAILQ_FIRST(&mirror->cursors);
		struct live_view view;

		session_look(&cursor->feed->watch, cursor->file, &view);
		mirror_refresh(cursor->feed, mirror, &view);
		text = TAKE(mirror->unsent, (struct buffer){ 0 });
		cursor->feed->held -= text.size;
	}
	if (text.failed)
		return fail_memory(viewer->error);
	put_64(viewer, text.size);
	put_32(viewer, text.size ? LIVE_OK : METADATA_NONE);
	return put_bytes(viewer, text.data, text.size);
}

#define SIZE_OF(member) sizeof(((union live_request *)NULL)->member)

static const struct {
	bool (*answer)(struct viewer *viewer, const union live_request *request);
	size_t size;
} commands[LIVE_COMMANDS] = {
	[LIVE_CONNECT] = { greet, SIZE_OF(greeting) },
	[LIVE_LIST_SESSIONS] = { list_sessions, 0 },
	[LIVE_ATTACH] = { attach, SIZE_OF(attach) },
	[LIVE_NEXT_INDEX] = { next_index, SIZE_OF(id) },
	[LIVE_GET_PACKET] = { get_packet, SIZE_OF(packet) },
	[LIVE_GET_METADATA] = { get_metadata, SIZE_OF(id) },
	[LIVE_NEW_STREAMS] = { new_streams, SIZE_OF(id) },
	[LIVE_CREATE_SESSION] = { create_session, 0 },
	[LIVE_DETACH] = { detach, SIZE_OF(id) },
};

static bool answer(struct viewer *viewer, const struct live_header *header)
{
	const uint32_t command = be32toh(header->command);
	union live_request request = { 0 };

	if (command >= LIVE_COMMANDS || !commands[command].answer)
		return fail(viewer->error, "protocol", "%" PRIu32 " is no command of a live viewer",
			    command);
	if (!viewer->greeted && command != LIVE_CONNECT)
		return fail(viewer->error, "protocol", "the viewer did not state its version");

	/* The protocol leaves the size of a command without a payload undefined. */
	const size_t size = commands[command].size;
	if (size && be64toh(header->size) != size)
		return fail(viewer->error, "protocol",
			    "the viewer's command %" PRIu32 " has %" PRIu64 " bytes, not %zu",
			    command, be64toh(header->size), size);
	return (!size || link_read(viewer->link, &request, size, viewer->idle_ms, viewer->error)) &&
	       commands[command].answer(viewer, &request) && flush(viewer);
}

static bool converse(struct viewer *viewer)
{
	for (;;) {
		struct live_header header;
		const ssize_t got = link_read_some(viewer->link, &header, sizeof(header),
						   viewer->idle_ms, viewer->error);

		if (got <= 0)
			return !got;

		const size_t rest = sizeof(header) - (size_t)got;
		if ((rest && !link_read(viewer->link, (char *)&header + got, rest, viewer->idle_ms,
					viewer->error)) ||
		    !answer(viewer, &header))
			return false;
	}
}

bool live_serve(struct link *link, struct live *live, int idle_ms, struct error *error)
{
	struct viewer viewer = { .live = live, .link = link, .idle_ms = idle_ms, .error = error };
	const bool done = converse(&viewer);

	for (size_t i = 0; i < MAX_FEEDS; i++)
		if (viewer.feeds[i])
			close_feed(&viewer, viewer.feeds[i]);
	free(viewer.cursors);
	buffer_free(&viewer.reply);
	return done;
}
