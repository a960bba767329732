/* Finds the packets of one file, through a window that moves over it. */
#include <endian.h>
#include <fcntl.h>

#include "base/util.h"
#include "ctf/packet.h"
#include "ctf/reader_parts.h"

enum {
	/* The windows of all open streams share this, down to two pages each. */
	ALL_WINDOWS = 16 << 20,
	MAX_WINDOW = 128 << 10,
	/* Packets that are longer than this many pages are few enough to hop over. */
	PROBED_PAGES = 32,
};

void reader_window_open(struct reader_window *window, struct ctf_reader *reader,
			const struct reader_file *file)
{
	*window = (struct reader_window){
		.reader = reader, .file = file, .fd = -1, .size = file->size
	};
}

void reader_window_close(struct reader_window *window)
{
	if (window->file && window->fd >= 0) {
		close(window->fd);
		window->reader->spare_descriptors++;
	}
	free(window->data);
	*window = (struct reader_window){ .reader = window->reader };
}

/* A ring of files uses its names again, and a file system its inode numbers. */
static int open_same(const struct reader_file *file)
{
	AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct statx status;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status))
		return -1;
	if (status.stx_ino == file->inode && status.stx_btime.tv_sec == file->birth.tv_sec &&
	    status.stx_btime.tv_nsec == file->birth.tv_nsec)
		return TAKE(fd, -1);
	errno = ENOENT;
	return -1;
}

/* Reads to `data + kept`. The file ends for good where that fails. */
static size_t fill(struct reader_window *window, size_t kept, uint64_t offset, size_t size)
{
	struct ctf_reader *reader = window->reader;
	size_t done = 0;

	window->filled = 0;
	size = offset < window->size ? SMALLER(size, window->size - offset) : 0;
	if (!size)
		return 0;
	/* It shrinks too, after a large event and when more streams have begun. */
	if (kept + size > window->capacity || kept + size < window->capacity / 2) {
		uint8_t *data = realloc(window->data, kept + size);

		if (!data) {
			reader->lacks_memory = true;
			window->size = offset;
			return 0;
		}
		window->data = data;
		window->capacity = kept + size;
	}

	AUTO_CLOSE int passing = window->fd < 0 ? open_same(window->file) : -1;
	if (passing >= 0 && reader->spare_descriptors) {
		reader->spare_descriptors--;
		window->fd = TAKE(passing, -1);
	}

	const int fd = LARGER(window->fd, passing);
	while (done < size) {
		const ssize_t got = fd < 0 ? -1
					   : pread(fd, window->data + kept + done, size - done,
						   (off_t)(offset + done));

		if (got <= 0) {
			window->failure = got ? errno : ENODATA;
			window->size = offset + done;
			break;
		}
		done += got;
	}
	return done;
}

static size_t usual_size(const struct reader_window *window)
{
	const size_t share = ALL_WINDOWS / (window->reader->open_streams + 1);

	return LARGER(round_down(SMALLER(share, (size_t)MAX_WINDOW), CTF_PAGE), 2UL * CTF_PAGE);
}

/* Gives how many bytes from `offset` on are in memory: a whole head, unless the file ends. */
static size_t load(struct reader_window *window, uint64_t offset)
{
	const uint64_t end = window->offset + window->filled;

	if (offset < window->offset || offset >= end ||
	    (end - offset < CTF_MAX_HEAD && end < window->size)) {
		/* Reading ahead pays only for those who go on where they were. */
		const bool goes_on = window->filled && offset >= window->offset && offset <= end;

		window->filled =
			fill(window, 0, offset, goes_on ? usual_size(window) : CTF_MAX_HEAD);
		window->offset = offset;
	}
	return window->offset + window->filled - offset;
}

size_t reader_window_slide(struct reader_window *window, const uint8_t *head, uint64_t offset,
			   size_t least)
{
	const size_t usual = usual_size(window);

	memmove(window->data, head, CTF_MAX_HEAD);
	return fill(window, CTF_MAX_HEAD, offset, LARGER(least, usual));
}

bool reader_packet_at(struct reader_window *window, struct ctf_cursor *cursor, uint64_t offset,
		      struct reader_packet *packet)
{
	const struct ctf_mark *head = cursor->head;
	const size_t loaded = load(window, offset);

	if (!ctf_cursor_reserve(cursor)) {
		window->reader->lacks_memory = true;
		return false;
	}
	if (!loaded || !ctf_read_sound_head(cursor, window->data + (offset - window->offset),
					    window->size - offset))
		return false;

	/* LTTng leaves no end in a packet that it was still filling. */
	const uint64_t begin = cursor->time, end = head[TSDL_END].value;
	const bool has_end = head[TSDL_END].type && (end || !begin) && end != UINT64_MAX;

	if (has_end && end < begin)
		return false;
	*packet = (struct reader_packet){ .offset = offset,
					  .size = head[TSDL_PACKET_BITS].value / 8,
					  .content_bits = head[TSDL_CONTENT_BITS].value,
					  .last_cycle = has_end ? end : UINT64_MAX,
					  .sequence = head[TSDL_SEQUENCE_NUMBER].value,
					  .discarded = head[TSDL_DISCARDED].value,
					  .has_end = has_end };
	cursor->time = has_end ? end : begin;
	packet->end = ctf_wall_time(cursor);
	cursor->time = begin;
	packet->begin = ctf_wall_time(cursor);
	cursor->limit = SMALLER(packet->content_bits, (uint64_t)loaded * 8);
	return true;
}

/* What a search finds could be the bytes of an event, so it is held to more. */
static bool belongs(const struct reader_file *file, const struct ctf_cursor *cursor)
{
	return cursor->head[TSDL_MAGIC].type &&
	       (!file->has_instance || (cursor->head[TSDL_STREAM].value == file->class &&
					cursor->head[TSDL_INSTANCE].value == file->instance));
}

bool reader_packet_from(struct reader_window *window, struct ctf_cursor *cursor, uint64_t offset,
			struct reader_packet *packet)
{
	const uint32_t magic =
		cursor->schema->is_big_endian ? htobe32(CTF_MAGIC) : htole32(CTF_MAGIC);

	for (size_t loaded; (loaded = load(window, offset)) >= sizeof(magic);) {
		const uint8_t *from = window->data + (offset - window->offset);
		const uint8_t *found = memmem(from, loaded, &magic, sizeof(magic));

		offset += found ? (size_t)(found - from) : loaded - sizeof(magic);
		if (found && reader_packet_at(window, cursor, offset, packet) &&
		    belongs(window->file, cursor))
			return true;
		offset++;
	}
	return false;
}

/* furrow and LTTng begin a packet on every page that is not within a larger one. */
uint64_t reader_bisect(struct reader_window *window, struct ctf_cursor *cursor, int64_t time)
{
	uint64_t low = window->file->start, high = window->size;

	while (high > low && high - low > 2UL * CTF_PAGE) {
		const uint64_t middle = round_up(low + (high - low) / 2, CTF_PAGE);
		const uint64_t stop = SMALLER(high, middle + (uint64_t)PROBED_PAGES * CTF_PAGE);
		struct reader_packet packet;
		uint64_t at = middle;

		while (at < stop && !(reader_packet_at(window, cursor, at, &packet) &&
				      belongs(window->file, cursor)))
			at += CTF_PAGE;
		if (at < stop && packet.has_end && packet.end < time)
			low = at;
		else
			high = middle;
	}
	return low;
}
