/* Decides what a viewer gets next from a stream: a packet, a time, nothing yet, or the end. */
#include <string.h>

#include "base/util.h"
#include "relay/live/feed.h"

#define HEADER_SIZE sizeof(struct ctf_packet_header)

enum {
	MAX_HELD = 128 << 20,
	IDLE_SLOTS = 1 << 16,
};

bool fail_behind(const struct feed *feed, struct error *error)
{
	return fail(error, "limit", "the viewer is too far behind the session %s",
		    feed->watch.session->identity.name);
}

/* babeltrace 1 ignores a stream that is added to a trace it has, so it gets another trace. */
static struct mirror *mirror_for(struct feed *feed, const struct live_trace *trace, uint64_t id)
{
	struct mirror *mirror;

	TAILQ_FOREACH(mirror, &feed->mirrors, in_feed)
		if (TAILQ_FIRST(&mirror->cursors)->file->trace == trace && !mirror->broken &&
		    !(feed->old_viewer && mirror->announced))
			return mirror;
	mirror = calloc(1, sizeof(*mirror));
	if (!mirror)
		return NULL;
	mirror->id = id;
	TAILQ_INIT(&mirror->cursors);
	TAILQ_INSERT_HEAD(&feed->mirrors, mirror, in_feed);
	return mirror;
}

struct cursor *cursor_new(struct feed *feed, const struct live_start *start, uint64_t id)
{
	struct live_file *file = start->file;
	AUTO_FREE struct cursor *cursor = malloc(sizeof(*cursor));
	struct mirror *mirror = cursor ? mirror_for(feed, file->trace, id + 1) : NULL;

	if (!mirror) {
		session_drop_file(feed->watch.session, file);
		return NULL;
	}
	*cursor = (struct cursor){
		.feed = feed,
		.mirror = mirror,
		.file = file,
		.id = id,
		.offset = start->offset,
		.time = feed->time,
		.previous = start->before,
		/* The viewer may still have the run before this one. */
		.instance = file->start ? (uint32_t)file->id | UINT32_C(1) << 31 : file->instance,
		.heralded = UINT64_MAX,
	};
	TAILQ_INSERT_TAIL(&mirror->cursors, cursor, in_mirror);
	return TAKE(cursor, NULL);
}

static void hold(struct cursor *cursor, char *packet, size_t size)
{
	free(TAKE(cursor->packet, packet));
	cursor->feed->held += size - TAKE(cursor->packet_size, size);
}

void cursor_free(struct cursor *cursor)
{
	struct feed *feed = cursor->feed;
	struct mirror *mirror = cursor->mirror;

	hold(cursor, NULL, 0);
	TAILQ_REMOVE(&mirror->cursors, cursor, in_mirror);
	if (TAILQ_EMPTY(&mirror->cursors)) {
		TAILQ_REMOVE(&feed->mirrors, mirror, in_feed);
		feed->held -= mirror->unsent.size;
		buffer_free(&mirror->unsent);
		free(mirror);
	}
	session_drop_file(feed->watch.session, cursor->file);
	free(cursor);
}

static bool read_header(const struct cursor *cursor, int fd, uint64_t end,
			struct ctf_packet_header *header)
{
	return pread(fd, header, HEADER_SIZE, (off_t)cursor->offset) == (ssize_t)HEADER_SIZE &&
	       header->magic == CTF_MAGIC && header->stream_class == cursor->file->stream_class &&
	       header->stream_instance == cursor->file->instance && header->begin <= header->end &&
	       header->content_bits >= HEADER_SIZE * 8 && header->content_bits % 8 == 0 &&
	       header->content_bits <= header->packet_bits &&
	       header->packet_bits / 8 <= SMALLER(end - cursor->offset, CHANGE_MAX_PACKETS);
}

static void reach(struct cursor *cursor, uint64_t time)
{
	cursor->time = LARGER(cursor->time, time);
	cursor->feed->time = LARGER(cursor->feed->time, time);
}

/* Takes `packet`, which has room for the header. Padding is not sent. */
static void offer(struct cursor *cursor, struct ctf_packet_header header, char *packet,
		  struct live_index *index)
{
	header.stream_instance = cursor->instance;
	header.begin = LARGER(header.begin, cursor->time);
	header.end = LARGER(header.end, header.begin);
	header.packet_bits = header.content_bits;
	header.sequence = cursor->sequence++;
	header.discarded = cursor->discarded;
	memcpy(packet, &header, HEADER_SIZE);
	hold(cursor, packet, header.content_bits / 8);
	reach(cursor, header.end);
	*index = (struct live_index){
		.offset = cursor->packet_offset,
		.packet_bits = header.packet_bits,
		.content_bits = header.content_bits,
		.begin = header.begin,
		.end = header.end,
		.discarded = header.discarded,
		.stream_class = header.stream_class,
		.status = LIVE_OK,
		.flags = cursor->mirror->unsent.size ? FLAG_NEW_METADATA : 0,
	};
}

static bool offer_empty(struct cursor *cursor, struct live_index *index, struct error *error)
{
	const struct ctf_packet_header header = {
		.magic = CTF_MAGIC,
		.stream_class = cursor->file->stream_class,
		.content_bits = HEADER_SIZE * 8,
		.cpu = cursor->previous.cpu,
	};
	void *packet = malloc(HEADER_SIZE);

	if (!packet)
		return fail_memory(error);
	offer(cursor, header, packet, index);
	return true;
}

static void give_up(struct cursor *cursor, struct live_index *index)
{
	session_abandon_file(cursor->feed->watch.session, cursor->file);
	index->status = INDEX_CLOSED;
}

static void miss(struct cursor *cursor, const struct live_view *view, struct live_index *index)
{
	if (!patience_lasts(&cursor->patience, view))
		give_up(cursor, index);
}

/* Whether the viewer will have the metadata for any packet in `view`. */
static bool is_described(struct cursor *cursor, const struct live_view *view,
			 struct live_index *index)
{
	const enum freshness freshness = mirror_refresh(cursor->feed, cursor->mirror, view);

	if (freshness == MIRROR_BROKEN)
		give_up(cursor, index);
	return freshness == MIRROR_FRESH;
}

static bool offer_packet(struct cursor *cursor, int fd, struct ctf_packet_header header,
			 const struct live_view *view, struct live_index *index,
			 struct error *error)
{
	const struct ctf_packet_header *previous = &cursor->previous;
	/* Its sender broke its word. The viewer would fail, so it is told of a lost packet. */
	const bool late = header.begin < cursor->time && header.content_bits > HEADER_SIZE * 8;
	uint64_t lost = late, discarded = 0;

	if (previous->magic && header.sequence > previous->sequence)
		lost += header.sequence - previous->sequence - 1;
	if ((previous->magic || !cursor->offset) && header.discarded > previous->discarded)
		discarded = header.discarded - previous->discarded;
	/* Viewers count losses from the packet before. */
	if (!cursor->sequence && (lost || discarded))
		return offer_empty(cursor, index, error);
	if (late)
		header.content_bits = HEADER_SIZE * 8;

	const size_t size = header.content_bits / 8;
	AUTO_FREE char *packet = malloc(size);
	struct ctf_packet_header again;
	if (!packet)
		return fail_memory(error);
	if (pread(fd, packet, size, (off_t)cursor->offset) != (ssize_t)size ||
	    !read_header(cursor, fd, view->end, &again)) {
		miss(cursor, view, index);
		return true;
	}
	cursor->offset += header.packet_bits / 8;
	cursor->previous = header;
	cursor->sequence += lost;
	cursor->discarded += discarded;
	cursor->patience.failing = false;
	offer(cursor, header, TAKE(packet, NULL), index);
	return true;
}

/* The stream has nothing to show before `time`. */
static bool idle(struct cursor *cursor, uint64_t time, const struct live_view *view,
		 struct live_index *index, struct error *error)
{
	const uint64_t next_file = cursor->feed->watch.next_file;
	const bool has_news = view->news && cursor->heralded != next_file;

	/* babeltrace2 prints a warning whenever two streams are idle until the same time. */
	time -= SMALLER(time, (time - cursor->id / 2) % IDLE_SLOTS);
	/* Told to retry, babeltrace 1 does nothing else, not even print what it has. */
	if (time > cursor->time || (cursor->feed->old_viewer && !has_news)) {
		reach(cursor, time);
		index->status = INDEX_IDLE;
		index->end = cursor->time;
		return true;
	}
	/* Viewers heed the flag of new streams only on a packet. */
	if (!has_news || !is_described(cursor, view, index))
		return true;
	cursor->heralded = next_file;
	if (!offer_empty(cursor, index, error))
		return false;
	index->flags |= FLAG_NEW_STREAMS;
	return true;
}

bool cursor_next(struct cursor *cursor, struct live_index *index, struct error *error)
{
	struct feed *feed = cursor->feed;
	struct live_view view;

	cursor->packet_offset += cursor->packet_size;
	hold(cursor, NULL, 0);
	*index = (struct live_index){ .stream_class = cursor->file->stream_class,
				      .status = INDEX_RETRY };
	session_look(&feed->watch, cursor->file, &view);
	if (view.overrun || feed->held > MAX_HELD)
		return fail_behind(feed, error);
	if (view.gone || (view.finished && cursor->offset >= view.end)) {
		index->status = INDEX_CLOSED;
		return true;
	}
	if (cursor->mirror->broken) {
		give_up(cursor, index);
		return true;
	}
	if (cursor->offset >= view.end)
		return idle(cursor, view.horizon, &view, index, error);

	AUTO_CLOSE int fd =
		session_open_file(feed->watch.session, cursor->file->trace, cursor->file->name);
	struct ctf_packet_header header;
	if (fd < 0 || !read_header(cursor, fd, view.end, &header)) {
		miss(cursor, &view, index);
		return true;
	}
	if (header.end > view.horizon)
		return idle(cursor, SMALLER(header.begin, view.horizon), &view, index, error);
	return !is_described(cursor, &view, index) ||
	       offer_packet(cursor, fd, header, &view, index, error);
}
