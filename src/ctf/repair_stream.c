/* Keeps the sound packets of a stream, and the whole events of the others. */
#include <endian.h>
#include <string.h>

#include "base/util.h"
#include "ctf/decoder.h"
#include "ctf/packet.h"
#include "ctf/repair_memory.h"

#define INDEX_MAGIC UINT32_C(0xc1f1dcc1)

enum {
	/* The least that a disk loses. */
	SECTOR = 512,
};

struct packet {
	const uint8_t *data;
	struct ctf_mark head[TSDL_ROLES];
	size_t head_size;
	uint64_t events, first_time, last_time;
	bool is_cut, is_mended;
};

struct mending {
	struct repair_bytes file;
	repair_sink *sink;
	void *context;
	struct repair_tally *tally;
	uint64_t written;
	/* Held back, because the next packet may show that it ends too late. */
	struct packet last;
	struct ctf_cursor *cursor;
};

static size_t size_of(const struct ctf_mark *head)
{
	return head[TSDL_PACKET_BITS].value / 8;
}

static bool pass_event(struct ctf_cursor *cursor)
{
	const uint64_t start = cursor->position;

	return ctf_read_header(cursor) && ctf_skip_body(cursor) && cursor->position > start;
}

static void correct(struct packet *packet, enum tsdl_role role, uint64_t value)
{
	packet->is_mended |= packet->head[role].type && packet->head[role].value != value;
	packet->head[role].value = value;
}

/*
 * Whether the last event that was read, from byte `start` to `stop`, has zeros of a hole for its
 * end. Such an event still parses, but with values that nobody wrote.
 */
static bool ends_in_hole(const struct mending *mending, const struct packet *packet, size_t start,
			 size_t stop)
{
	const size_t offset = packet->data - mending->file.data, left = mending->file.size - offset;

	if (packet->is_cut)
		return stop < left && ctf_is_zero(packet->data + stop - 1,
						  SMALLER(left - stop + 1, CTF_HOLE_MARGIN + 1U));

	/* Whole events often end in zeros, so here the hole must take in the next packet too. */
	const size_t sector = round_down(offset + stop - 1, SECTOR), size = size_of(packet->head);
	return sector >= offset + start && size < left &&
	       ctf_is_zero(mending->file.data + sector, offset + size + 1 - sector);
}

static void read_events(struct mending *mending, struct packet *packet, size_t left)
{
	struct ctf_cursor *cursor = mending->cursor;
	const struct ctf_mark *end = &packet->head[TSDL_END];
	const uint64_t content = packet->head[TSDL_CONTENT_BITS].value;
	/* LTTng leaves no end in a packet that it was still filling. */
	const bool has_end = end->type && end->value >= cursor->time && end->value != UINT64_MAX;
	uint64_t kept = cursor->position, previous = kept, previous_time = cursor->time;

	packet->first_time = packet->last_time = cursor->time;
	cursor->limit = SMALLER(cursor->limit, content);
	while (kept < content && pass_event(cursor) && cursor->time >= packet->last_time &&
	       (!has_end || cursor->time <= end->value)) {
		const size_t beyond = cursor->position / 8 + CTF_HOLE_MARGIN;

		if (beyond <= left ? ctf_is_zero(packet->data + kept / 8, beyond - kept / 8)
				   : left - kept / 8 >= CTF_HOLE_MARGIN &&
					     ctf_is_zero(packet->data + kept / 8, left - kept / 8))
			break;
		if (!packet->events++)
			packet->first_time = cursor->time;
		previous = kept;
		previous_time = packet->last_time;
		kept = cursor->position;
		packet->last_time = cursor->time;
	}
	packet->is_cut = kept < content;
	if (packet->events && ends_in_hole(mending, packet, previous / 8, round_up(kept, 8) / 8)) {
		packet->is_cut = true;
		packet->events--;
		packet->last_time = previous_time;
		kept = previous;
	}
	if (packet->is_cut || packet->head[TSDL_PACKET_BITS].value / 8 > left) {
		correct(packet, TSDL_CONTENT_BITS, kept);
		correct(packet, TSDL_PACKET_BITS, round_up(kept, 8));
	}
	if (!has_end)
		correct(packet, TSDL_END, packet->last_time);
}

/* Moves the border between two packets that overlap, unless their events overlap too. */
static bool put_in_order(struct packet *last, struct packet *packet)
{
	const uint64_t begin = packet->head[TSDL_BEGIN].value;
	const uint64_t border = LARGER(last->last_time, begin);
	const struct ctf_mark *number = &packet->head[TSDL_SEQUENCE_NUMBER];

	if (!packet->head[TSDL_BEGIN].type || begin >= last->head[TSDL_END].value)
		return true;
	if (packet->first_time < border ||
	    (number->type && number->value <= last->head[TSDL_SEQUENCE_NUMBER].value))
		return false;
	correct(last, TSDL_END, border);
	correct(packet, TSDL_BEGIN, border);
	return true;
}

static bool read_packet(struct mending *mending, size_t at, struct packet *packet)
{
	struct packet *last = &mending->last;
	const size_t left = mending->file.size - at;

	*packet = (struct packet){ .data = mending->file.data + at };
	if (!ctf_read_sound_head(mending->cursor, packet->data, left))
		return false;
	memcpy(packet->head, mending->cursor->head, sizeof(packet->head));
	packet->head_size = round_up(mending->cursor->position, 8) / 8;
	if (last->data && (packet->head[TSDL_STREAM].value != last->head[TSDL_STREAM].value ||
			   packet->head[TSDL_INSTANCE].value != last->head[TSDL_INSTANCE].value))
		return false;
	read_events(mending, packet, left);
	return (packet->events || !packet->is_cut) && (!last->data || put_in_order(last, packet));
}

static bool write_last(struct mending *mending)
{
	static const enum tsdl_role corrected[] = { TSDL_BEGIN, TSDL_END, TSDL_CONTENT_BITS,
						    TSDL_PACKET_BITS };
	const struct packet *packet = &mending->last;
	const size_t size = size_of(packet->head);
	uint8_t head[CTF_MAX_HEAD];

	if (!packet->data)
		return true;
	memcpy(head, packet->data, packet->head_size);
	for (size_t i = 0; packet->is_mended && i < COUNT_OF(corrected); i++)
		if (packet->head[corrected[i]].type)
			ctf_store(mending->cursor->schema, &packet->head[corrected[i]], head);
	mending->tally->events += packet->events;
	mending->tally->mended += packet->is_mended;
	mending->written += size;
	return mending->sink(mending->context, (struct repair_bytes){ head, packet->head_size },
			     (struct repair_bytes){ packet->data + packet->head_size,
						    size - packet->head_size });
}

bool repair_stream(const struct tsdl *schema, struct repair_bytes file, repair_sink *sink,
		   void *context, struct repair_tally *tally)
{
	const uint32_t magic = schema->is_big_endian ? htobe32(CTF_MAGIC) : htole32(CTF_MAGIC);
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = schema };
	struct mending *mending = &(struct mending){
		.file = file, .sink = sink, .context = context, .tally = tally, .cursor = &cursor
	};

	if (!ctf_cursor_reserve(&cursor))
		return false;
	for (size_t at = 0; at < file.size;) {
		struct packet packet;

		if (read_packet(mending, at, &packet)) {
			if (!write_last(mending))
				return false;
			mending->last = packet;
			at += size_of(packet.head);
			if (!packet.is_cut)
				continue;
		} else {
			tally->packets++;
			at++;
		}

		const uint8_t *next = memmem(file.data + at, file.size - at, &magic, sizeof(magic));
		at = next ? (size_t)(next - file.data) : file.size;
	}
	if (!write_last(mending))
		return false;
	tally->bytes = file.size - mending->written;
	tally->changed = tally->bytes || tally->mended;
	return true;
}

bool repair_index_matches(const struct tsdl *schema, struct repair_bytes index,
			  struct repair_bytes stream, repair_sink *sink, void *context)
{
	/* An entry is the packet's offset and then these, of which version 1.0 lacks two. */
	static const enum tsdl_role columns[] = { TSDL_PACKET_BITS, TSDL_CONTENT_BITS,
						  TSDL_BEGIN,	    TSDL_END,
						  TSDL_DISCARDED,   TSDL_STREAM,
						  TSDL_INSTANCE,    TSDL_SEQUENCE_NUMBER };
	struct {
		uint32_t magic, major, minor, entry_size;
	} header;
	uint64_t entry[1 + COUNT_OF(columns)];
	AUTO_CURSOR struct ctf_cursor cursor = { .schema = schema };
	size_t offset = 0;

	if (index.size < sizeof(header))
		return false;
	memcpy(&header, index.data, sizeof(header));

	const size_t step = be32toh(header.entry_size);
	const size_t count = COUNT_OF(columns) - (header.minor ? 0 : 2);

	if (be32toh(header.magic) != INDEX_MAGIC || be32toh(header.major) != 1 ||
	    step < (1 + count) * sizeof(entry[0]) || (index.size - sizeof(header)) % step)
		return false;
	for (size_t at = sizeof(header); at < index.size; at += step) {
		memcpy(entry, index.data + at, (1 + count) * sizeof(entry[0]));
		if (be64toh(entry[0]) != offset ||
		    !ctf_read_sound_head(&cursor, stream.data + offset, stream.size - offset) ||
		    cursor.head[TSDL_PACKET_BITS].value / 8 > stream.size - offset)
			return false;
		for (size_t i = 0; i < count; i++)
			if (cursor.head[columns[i]].type &&
			    cursor.head[columns[i]].value != be64toh(entry[1 + i]))
				return false;

		const struct repair_bytes head = { stream.data + offset,
						   round_up(cursor.position, 8) / 8 };
		if (!sink(context, head,
			  (struct repair_bytes){ head.data + head.size,
						 size_of(cursor.head) - head.size }))
			return false;
		offset += size_of(cursor.head);
	}
	return offset == stream.size;
}
