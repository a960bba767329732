#include "ctf/packer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/os.h"

#define HEADER_SIZE sizeof(struct ctf_packet_header)

enum {
	STREAM_MODE = 0660
};

/* Staged pages line up with the file's: the first holds the file's unfinished page, if any. */
static size_t staged_start(const struct ctf_packer *packer)
{
	return packer->stream->size % CTF_PAGE;
}

static size_t staged_end(const struct ctf_packer *packer)
{
	return (size_t)(packer->at - packer->pages);
}

static size_t left_in_page(const struct ctf_packer *packer)
{
	return CTF_PAGE - staged_end(packer) % CTF_PAGE;
}

static void mark(struct ctf_packer *packer)
{
	packer->marks[staged_end(packer) / CTF_PAGE] =
		(struct ctf_mark){ packer->staged_events, packer->stream->sequence,
				   packer->stream->discarded_on_disk };
}

static void restage(struct ctf_packer *packer)
{
	packer->at = packer->limit = packer->pages + staged_start(packer);
	packer->staged_events = 0;
	mark(packer);
}

void ctf_packer_begin(struct ctf_packer *packer, struct ctf_stream *stream, uint32_t cpu)
{
	packer->stream = stream;
	packer->fd = -1;
	packer->cpu = cpu;
	packer->time = stream->time;
	restage(packer);
}

static bool open_file(struct ctf_packer *packer, struct error *error)
{
	struct ctf_stream *stream = packer->stream;
	const int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (stream->size ? 0 : O_CREAT);
	char path[PATH_MAX + sizeof(stream->name)];

	if (!ctf_trace_sync(stream->trace, error))
		return false;
	if (packer->fd >= 0)
		return true;
	snprintf(path, sizeof(path), "%s/%s", stream->trace->path, stream->name);
	packer->fd = open(path, flags, STREAM_MODE);
	if (packer->fd >= 0)
		return true;
	fail_errno(error, "cannot open %s", path);
	if (errno == ENOENT) {
		/* Somebody removed it. What is staged cannot start a file, but the next can. */
		ctf_trace_recheck(stream->trace);
		packer->marks[0] = (struct ctf_mark){ 0 };
		stream->size = 0;
	}
	return false;
}

static bool write_at(struct ctf_packer *packer, const void *data, size_t size, uint64_t offset)
{
	return os_write_at(packer->fd, data, size, offset) ||
	       fail_errno(&packer->outcome.error, "cannot write %s/%s", packer->stream->trace->path,
			  packer->stream->name);
}

/* Goes back to a mark, which is where the file ends at `size`, and counts what came after it. */
static void give_up(struct ctf_packer *packer, struct ctf_mark kept, uint64_t size)
{
	struct ctf_stream *stream = packer->stream;

	if (packer->fd >= 0 && ftruncate(packer->fd, (off_t)size))
		fail_errno(&packer->outcome.error, "cannot cut %s/%s back to a whole packet",
			   stream->trace->path, stream->name);
	stream->size = size;
	stream->sequence = kept.sequence;
	stream->discarded_on_disk = kept.discarded;
	stream->discarded += packer->staged_events - kept.events;
	packer->outcome.written += kept.events;
	packer->outcome.unwritten += packer->staged_events - kept.events;
	packer->outcome.failed = true;
}

/* No packet may be open. */
static bool flush(struct ctf_packer *packer)
{
	struct ctf_stream *stream = packer->stream;
	const size_t start = staged_start(packer), size = staged_end(packer) - start;
	const bool written = !size || (open_file(packer, &packer->outcome.error) &&
				       write_at(packer, packer->pages + start, size, stream->size));
	struct stat status;

	if (written) {
		stream->size += size;
		packer->outcome.written += packer->staged_events;
	} else {
		const uint64_t first_page = round_down(stream->size, CTF_PAGE);
		uint64_t pages = 0;

		if (packer->fd >= 0 && !fstat(packer->fd, &status) &&
		    (uint64_t)status.st_size > first_page)
			pages = SMALLER((uint64_t)status.st_size - first_page, start + size - 1) /
				CTF_PAGE;
		give_up(packer, packer->marks[pages],
			pages ? first_page + pages * CTF_PAGE : stream->size);
	}
	restage(packer);
	return written;
}

/* A packet takes the rest of its page if asked to, or if no other could. */
static void close_packet(struct ctf_packer *packer, bool pad)
{
	const size_t left = (size_t)(packer->limit - packer->at);
	const size_t padding = pad || left < HEADER_SIZE ? left : 0;

	if (!packer->packet)
		return;
	packer->header.end = packer->time;
	packer->header.content_bits = (uint32_t)(packer->at - packer->packet) * 8;
	packer->header.packet_bits = packer->header.content_bits + (uint32_t)padding * 8;
	memcpy(TAKE(packer->packet, NULL), &packer->header, HEADER_SIZE);
	memset(packer->at, 0, padding);
	packer->limit = packer->at += padding;
	if (staged_end(packer) % CTF_PAGE == 0)
		mark(packer);
}

static void open_packet(struct ctf_packer *packer)
{
	struct ctf_stream *stream = packer->stream;

	if (staged_end(packer) == (size_t)CTF_STAGED_PAGES * CTF_PAGE)
		flush(packer);
	/* Readers show a count only if the stream's first packet says zero. */
	if (stream->sequence)
		stream->discarded_on_disk = stream->discarded;
	else
		stream->instance = stream->trace->metadata->stream_instances++;
	packer->header = (struct ctf_packet_header){
		.magic = CTF_MAGIC,
		.stream_class = stream->stream_class,
		.stream_instance = stream->instance,
		.begin = packer->time,
		.sequence = stream->sequence++,
		.discarded = stream->discarded_on_disk,
		.cpu = packer->cpu,
	};
	packer->limit = packer->at + left_in_page(packer);
	packer->packet = packer->at;
	packer->at += HEADER_SIZE;
}

static void add_empty_packet(struct ctf_packer *packer, bool pad)
{
	open_packet(packer);
	close_packet(packer, pad);
}

/* Opens a packet with room for `size` bytes, which a page has. */
static void open_packet_for(struct ctf_packer *packer, size_t size)
{
	if (!packer->stream->sequence && packer->stream->discarded)
		add_empty_packet(packer, false);
	for (open_packet(packer); (size_t)(packer->limit - packer->at) < size; open_packet(packer))
		close_packet(packer, true);
}

/*
 * A packet of many pages cannot be appended in one step. So append empty packets, make one of them
 * by its header, fill it behind its content size, and only then let the header say so.
 */
static void write_large(struct ctf_packer *packer)
{
	AUTO_FREE char *large = TAKE(packer->large, NULL);
	struct ctf_stream *stream = packer->stream;
	const size_t size = packer->large_size, padded = round_up(size, CTF_PAGE);

	if (!large)
		return;
	if (staged_end(packer) % CTF_PAGE || !stream->sequence)
		add_empty_packet(packer, true);

	bool sound = flush(packer);
	const struct ctf_mark before = packer->marks[0];
	const uint64_t offset = stream->size;
	struct ctf_packet_header header = { 0 };
	for (size_t at = 0; sound && at < padded; at += CTF_PAGE) {
		add_empty_packet(packer, true);
		if (!at)
			header = packer->header;
		if (at + CTF_PAGE == padded ||
		    staged_end(packer) == (size_t)CTF_STAGED_PAGES * CTF_PAGE)
			sound = flush(packer);
	}

	header.packet_bits = (uint32_t)padded * 8;
	sound = sound && write_at(packer, &header, HEADER_SIZE, offset) &&
		write_at(packer, large + HEADER_SIZE, size - HEADER_SIZE, offset + HEADER_SIZE);
	header.content_bits = (uint32_t)size * 8;
	packer->staged_events = 1;
	if (sound && write_at(packer, &header, HEADER_SIZE, offset)) {
		stream->sequence = header.sequence + 1;
		packer->outcome.written++;
	} else {
		give_up(packer, before, SMALLER(offset, stream->size));
	}
	restage(packer);
}

static size_t event_header_size(uint32_t id, uint64_t elapsed)
{
	if (elapsed >> CTF_SHORT_TIME_BITS || id > UINT16_MAX)
		return CTF_EXTENDED_HEADER;
	return id < CTF_ID_MEDIUM ? CTF_COMPACT_HEADER : CTF_MEDIUM_HEADER;
}

static char *put_event_header(char *at, size_t size, uint32_t id, uint64_t time)
{
	const uint16_t medium_id = (uint16_t)id;

	if (size == CTF_COMPACT_HEADER) {
		ctf_put_short_time(at, (uint8_t)id, time);
	} else if (size == CTF_MEDIUM_HEADER) {
		ctf_put_short_time(at + sizeof(medium_id), 0, time);
		*at = (char)CTF_ID_MEDIUM;
		memcpy(at + 1, &medium_id, sizeof(medium_id));
	} else {
		*at = (char)CTF_ID_EXTENDED;
		memcpy(at + 1, &id, sizeof(id));
		memcpy(at + 1 + sizeof(id), &time, sizeof(time));
	}
	return at + size;
}

static char *begin_large(struct ctf_packer *packer, size_t header_size, uint32_t id, size_t size)
{
	packer->large_size = HEADER_SIZE + header_size + size;
	packer->large = malloc(packer->large_size + CTF_EVENT_SLACK);
	if (packer->large)
		return put_event_header(packer->large + HEADER_SIZE, header_size, id, packer->time);
	packer->stream->discarded++;
	packer->outcome.unwritten++;
	packer->outcome.failed = !fail_memory(&packer->outcome.error);
	return NULL;
}

char *ctf_packer_event_slowly(struct ctf_packer *packer, uint32_t id, uint64_t time, size_t size)
{
	write_large(packer);
	if (time < packer->time) {
		time = packer->time;
		packer->outcome.raised++;
	}

	size_t header_size = event_header_size(id, time - packer->time);
	if (header_size + size > (size_t)(packer->limit - packer->at)) {
		header_size = event_header_size(id, 0);
		close_packet(packer, HEADER_SIZE + header_size + size >
					     (size_t)(packer->limit - packer->at));
		packer->time = time;
		if (HEADER_SIZE + header_size + size > CTF_PAGE)
			return begin_large(packer, header_size, id, size);
		open_packet_for(packer, header_size + size);
	}

	char *fields = put_event_header(packer->at, header_size, id, time);
	packer->at = fields + size;
	packer->time = time;
	packer->staged_events++;
	return fields;
}

void ctf_packer_set_cpu(struct ctf_packer *packer, uint32_t cpu)
{
	write_large(packer);
	close_packet(packer, false);
	packer->cpu = cpu;
}

void ctf_packer_skip_packets(struct ctf_packer *packer, uint64_t count)
{
	ctf_packer_set_cpu(packer, packer->cpu);
	if (!packer->stream->sequence)
		add_empty_packet(packer, false);
	packer->stream->sequence += count;
}

void ctf_packer_finish(struct ctf_packer *packer, bool settle)
{
	struct ctf_stream *stream = packer->stream;

	write_large(packer);
	close_packet(packer, false);
	if (flush(packer) && settle && stream->discarded != stream->discarded_on_disk) {
		open_packet_for(packer, 0);
		close_packet(packer, false);
		flush(packer);
	}
	if (packer->fd >= 0)
		close(packer->fd);
	stream->time = packer->time;
	packer->stream = NULL;
}
