/* Turns the files of one stream into items, passing over what is damaged or out of range. */
#include <inttypes.h>

#include "base/util.h"
#include "ctf/reader_parts.h"

enum {
	MAX_EVENT = 256 << 20
};

struct reader_stream *reader_stream_open(struct ctf_reader *reader, const struct reader_file *first,
					 const struct reader_file *end)
{
	struct reader_stream *stream = malloc(sizeof(*stream));

	if (!stream) {
		reader->lacks_memory = true;
		return NULL;
	}
	*stream = (struct reader_stream){
		.item = { .input = &first->trace->input, .cursor = &stream->cursor },
		.cursor.schema = &first->trace->schema,
		.last_time = INT64_MIN,
		.window.reader = reader,
		.next_file = first,
		.files_end = end,
	};
	reader->open_streams++;
	return stream;
}

void reader_stream_close(struct reader_stream *stream)
{
	if (!stream)
		return;
	stream->window.reader->open_streams--;
	reader_window_close(&stream->window);
	ctf_cursor_free(&stream->cursor);
	free(stream);
}

static void note_damage(struct reader_stream *stream, uint64_t offset, const char *cause)
{
	if (stream->damage.places++)
		return;
	stream->damage.first = offset;
	stream->damage.cause = cause;
}

static void count_progress(struct reader_stream *stream, uint64_t offset)
{
	stream->window.reader->done += offset - stream->counted;
	stream->counted = offset;
}

/* A file's damage takes one sentence, however much there is. */
static void leave_file(struct reader_stream *stream)
{
	struct reader_window *window = &stream->window;
	const char *path = window->file->path;

	if (window->failure)
		reader_remark(window->reader, "%s is left out from byte %" PRIu64 " on: %s", path,
			      window->size,
			      window->failure == ENOENT	   ? "it was removed meanwhile"
			      : window->failure == ENODATA ? "it was cut short meanwhile"
							   : strerror(window->failure));
	else if (stream->damage.places == 1)
		reader_remark(window->reader, "a part of %s is skipped, at byte %" PRIu64 ": %s",
			      path, stream->damage.first, stream->damage.cause);
	else if (stream->damage.places)
		reader_remark(
			window->reader,
			"%" PRIu64 " parts of %s are skipped, the first at byte %" PRIu64 ": %s",
			stream->damage.places, path, stream->damage.first, stream->damage.cause);
	count_progress(stream, window->file->size);
	reader_window_close(window);
}

static void enter_file(struct reader_stream *stream)
{
	struct ctf_reader *reader = stream->window.reader;
	const struct reader_file *file = stream->next_file++;

	reader_window_open(&stream->window, reader, file);
	stream->item.file = file->path;
	stream->item.file_overlaps = false;
	stream->counted = stream->damage.places = 0;
	stream->repeats = stream->has_packet;
	stream->next = stream->sound = 0;
	if (file->begin < reader->options.begin)
		stream->next = stream->sound =
			reader_bisect(&stream->window, &stream->cursor, reader->options.begin);
}

static bool finish(struct reader_stream *stream)
{
	if (stream->window.file)
		leave_file(stream);
	for (; stream->next_file < stream->files_end; stream->next_file++)
		stream->window.reader->done += stream->next_file->size;
	stream->in_packet = false;
	return false;
}

/* The size of the last packet may be what is wrong, so a search begins at its last sound byte. */
static bool find_packet(struct reader_stream *stream, struct reader_packet *packet)
{
	struct reader_window *window = &stream->window;
	struct ctf_cursor *cursor = &stream->cursor;
	const uint64_t next = stream->next;

	if (next == window->size)
		return false;
	if (next < window->size && reader_packet_at(window, cursor, next, packet) &&
	    cursor->head[TSDL_STREAM].value == window->file->class)
		return true;

	while (reader_packet_from(window, cursor, stream->sound, packet)) {
		if (cursor->head[TSDL_STREAM].value == window->file->class) {
			if (next < window->size || !stream->damage.places)
				note_damage(stream, SMALLER(next, packet->offset),
					    "no sound packet begins there");
			return true;
		}
		stream->sound = packet->offset + 1;
	}
	if (next < window->size)
		note_damage(stream, next, "no sound packet begins there");
	return false;
}

/* As in babeltrace2, loss that the range cuts has no count. */
static void add_loss(struct reader_stream *stream, enum ctf_item_kind kind, uint64_t count,
		     int64_t time, int64_t until)
{
	const struct ctf_read_options *options = &stream->window.reader->options;
	struct ctf_item *loss = &stream->losses[stream->loss_count];

	time = LARGER(time, stream->last_time);
	until = LARGER(until, time);
	if (until < options->begin || time > options->end)
		return;
	stream->last_time = time;
	*loss = stream->item;
	loss->kind = kind;
	loss->time = LARGER(time, options->begin);
	loss->until = SMALLER(until, options->end);
	loss->count = loss->time == time && loss->until == until ? count : 0;
	stream->loss_count++;
}

/* How far a counter has moved on. A narrow one may wrap; none runs backwards. */
static uint64_t growth(const struct ctf_mark *now, uint64_t before)
{
	const uint64_t mask = now->type ? UINT64_MAX >> (64 - now->type->bits) % 64 : 0;
	const uint64_t step = (now->value - before) & mask;

	return step <= mask / 2 ? step : 0;
}

static void note_losses(struct reader_stream *stream, const struct reader_packet *packet)
{
	const struct reader_packet *last = &stream->packet;
	const struct ctf_mark *head = stream->cursor.head;

	stream->loss_count = stream->losses_told = 0;
	if (!stream->has_packet) {
		/* Some of these may be from before the part of the stream that was kept. */
		if (packet->discarded)
			add_loss(stream, CTF_ITEM_LOST_EVENTS, 0, packet->begin, packet->end);
		return;
	}

	const uint64_t events = growth(&head[TSDL_DISCARDED], last->discarded);
	const uint64_t packets = growth(&head[TSDL_SEQUENCE_NUMBER], last->sequence);
	const int64_t since = SMALLER(last->end, packet->begin);

	if (events)
		add_loss(stream, CTF_ITEM_LOST_EVENTS, events, since, packet->end);
	if (packets > 1)
		add_loss(stream, CTF_ITEM_LOST_PACKETS, packets - 1, since, packet->begin);
}

/* If it begins and ends when the last one ended, only its number can tell. */
static bool was_given(const struct reader_stream *stream, const struct reader_packet *packet)
{
	const struct reader_packet *last = &stream->packet;

	return packet->has_end && packet->end <= last->end && packet->sequence <= last->sequence &&
	       (packet->begin < last->end || stream->cursor.head[TSDL_SEQUENCE_NUMBER].type);
}

static bool enter_packet(struct reader_stream *stream)
{
	const struct ctf_read_options *options = &stream->window.reader->options;
	struct ctf_cursor *cursor = &stream->cursor;
	struct reader_packet packet;

	if (stream->has_packet && stream->packet.begin > options->end)
		return finish(stream);
	while (!stream->window.file || !find_packet(stream, &packet)) {
		if (stream->next_file == stream->files_end || stream->window.reader->lacks_memory)
			return finish(stream);
		if (stream->window.file)
			leave_file(stream);
		enter_file(stream);
	}
	count_progress(stream, packet.offset);
	stream->next = packet.offset + packet.size;
	stream->sound = packet.offset + LARGER(cursor->position / 8, 1U);
	stream->dropped = 0;

	/* A copy, or a later snapshot of a session, begins with what has been given already. */
	if (stream->repeats && was_given(stream, &packet)) {
		stream->item.file_overlaps = true;
		return true;
	}
	stream->repeats = stream->repeats && packet.begin < stream->packet.end;

	const struct tsdl_clock *clock = ctf_clock(cursor);

	stream->counts_ns = !clock || clock->frequency == NS_PER_S;
	stream->zero = clock ? (int64_t)clock->offset_ns : 0;
	stream->item.cpu = cursor->head[TSDL_CPU].type ? (int32_t)cursor->head[TSDL_CPU].value : -1;
	note_losses(stream, &packet);
	/* Without a time of its own, a packet goes on from the one before. */
	if (!cursor->head[TSDL_BEGIN].type)
		cursor->time = stream->last_cycle;
	stream->packet = packet;
	stream->has_packet = true;
	stream->in_packet = !packet.has_end || packet.end >= options->begin;
	return true;
}

/* Brings in more of a packet that is larger than the window, from the cursor's position on. */
static bool load_more(struct reader_stream *stream)
{
	struct ctf_cursor *cursor = &stream->cursor;
	const struct reader_packet *packet = &stream->packet;
	const uint64_t reached = cursor->limit + stream->dropped * 8;
	const uint64_t tried = (cursor->limit - cursor->position) / 8;

	if (reached == packet->content_bits || tried >= MAX_EVENT ||
	    packet->offset + reached / 8 >= stream->window.size)
		return false;

	/* Whole pages go, so that every field keeps its alignment. */
	const uint64_t page = round_down(cursor->position / 8, CTF_MAX_HEAD);
	const uint64_t more = page ? page - CTF_MAX_HEAD : 0;

	stream->dropped += more;

	const size_t loaded = reader_window_slide(&stream->window, cursor->data,
						  packet->offset + CTF_MAX_HEAD + stream->dropped,
						  2 * tried + CTF_MAX_HEAD);
	cursor->data = stream->window.data;
	cursor->position -= more * 8;
	cursor->limit = SMALLER(packet->content_bits - stream->dropped * 8,
				(CTF_MAX_HEAD + (uint64_t)loaded) * 8);
	return cursor->position < cursor->limit;
}

/* Zeros that a crash left in a file parse as events. */
static bool is_hole(const struct ctf_cursor *cursor, uint64_t start)
{
	return cursor->stream->time &&
	       cursor->position / 8 + CTF_HOLE_MARGIN <= cursor->limit / 8 &&
	       ctf_is_zero(cursor->data + start / 8,
			   cursor->position / 8 + CTF_HOLE_MARGIN - start / 8);
}

static void leave_packet(struct reader_stream *stream, const char *damage)
{
	const uint64_t reached =
		stream->packet.offset + stream->dropped + stream->cursor.position / 8;

	stream->in_packet = false;
	stream->last_cycle = stream->cursor.time;
	stream->sound = LARGER(stream->sound, reached);
	if (damage)
		note_damage(stream, reached, damage);
}

static const char *fault(const struct reader_stream *stream)
{
	if (stream->packet.offset + stream->packet.content_bits / 8 > stream->window.size)
		return "the file ends within a packet";
	return "an event is malformed, or not declared in the metadata";
}

/* False if it has no event to give, though the packet may have more. */
static inline bool read_event(struct reader_stream *stream)
{
	struct ctf_cursor *cursor = &stream->cursor;
	const uint64_t start = cursor->position, before = cursor->time;

	if (UNLIKELY(start + stream->dropped * 8 == stream->packet.content_bits)) {
		leave_packet(stream, NULL);
		return false;
	}
	if (UNLIKELY(!ctf_read_next(cursor))) {
		cursor->position = start;
		cursor->time = before;
		if (!load_more(stream))
			leave_packet(stream, fault(stream));
		return false;
	}

	const int64_t time = LIKELY(stream->counts_ns)
				     ? (int64_t)((uint64_t)stream->zero + cursor->time)
				     : ctf_wall_time(cursor);

	if (UNLIKELY(stream->repeats) && time <= stream->last_time)
		return false;
	if (UNLIKELY(time < stream->last_time || cursor->time > stream->packet.last_cycle ||
		     (!(uint16_t)cursor->time && is_hole(cursor, start)))) {
		cursor->position = start;
		cursor->time = before;
		leave_packet(stream, "an event has an impossible time");
		return false;
	}
	stream->item.time = stream->last_time = time;
	return true;
}

bool reader_stream_advance(struct reader_stream *stream)
{
	const struct ctf_read_options *options = &stream->window.reader->options;

	for (;;) {
		if (UNLIKELY(stream->losses_told < stream->loss_count)) {
			stream->item = stream->losses[stream->losses_told++];
			return true;
		}
		if (UNLIKELY(!stream->in_packet)) {
			if (!enter_packet(stream))
				return false;
		} else if (LIKELY(read_event(stream) && stream->item.time >= options->begin)) {
			stream->item.kind = CTF_ITEM_EVENT;
			return LIKELY(stream->item.time <= options->end) || finish(stream);
		}
	}
}
