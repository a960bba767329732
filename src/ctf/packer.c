#include "ctf/packer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/lock.h"
#include "ctf/append.h"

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

/* Brings the trace up to date, which settles the file's path. */
static bool sync_trace(struct ctf_packer *packer, struct error *error)
{
	HOLD_LOCK(packer->lock);
	const struct ctf_stream *stream = packer->stream;
	const uint64_t number =
		stream->file_count ? stream->file_index % stream->file_count : stream->file_index;

	if (!ctf_trace_sync(stream->trace, error))
		return false;
	snprintf(packer->path, sizeof(packer->path),
		 stream->file_limit ? "%s/%s_%" PRIu64 : "%s/%s", stream->trace->folder.path,
		 stream->name, number);
	return true;
}

static bool open_file(struct ctf_packer *packer, struct error *error)
{
	struct ctf_stream *stream = packer->stream;
	const int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

	if (!sync_trace(packer, error))
		return false;
	if (packer->fd >= 0 && packer->announced)
		return true;
	if (packer->before_write)
		packer->before_write(packer->context, packer->path, stream->size);
	packer->announced = true;
	if (packer->fd >= 0)
		return true;
	if (!stream->size && !unlink(packer->path) && stream->file_count &&
	    stream->file_index >= stream->file_count)
		packer->outcome.expired_files++;
	packer->fd = open(packer->path, flags | (stream->size ? 0 : O_CREAT | O_EXCL), STREAM_MODE);
	if (packer->fd >= 0)
		return true;
	fail_errno(error, "cannot open %s", packer->path);
	if (errno == ENOENT) {
		HOLD_LOCK(packer->lock);

		/* Somebody removed it. What is staged cannot start a file, but the next can. */
		stream->trace->revision = 0;
		packer->marks[0] = (struct ctf_mark){ 0 };
		stream->size = 0;
	}
	return false;
}

static void close_file(struct ctf_packer *packer)
{
	if (packer->fd >= 0)
		close(TAKE(packer->fd, -1));
}

static bool pass_to_sink(struct ctf_packer *packer, const void *data, size_t size)
{
	const struct ctf_stream *stream = packer->stream;
	struct ctf_sink *sink = stream->trace->folder.sink;

	if (packer->lock && !TAKE(packer->has_sink, true))
		pthread_mutex_lock(packer->lock);
	if (!sync_trace(packer, &packer->outcome.error))
		return false;

	const struct ctf_packets packets = { packer->path, stream->size, data, size,
					     packer->staged_events != 0 };
	if (!sink->packets(sink, &packets, &packer->outcome.error))
		return false;
	packer->outcome.expired_files +=
		!stream->size && stream->file_count && stream->file_index >= stream->file_count;
	return true;
}

void ctf_packer_release_sink(struct ctf_packer *packer)
{
	if (TAKE(packer->has_sink, false))
		pthread_mutex_unlock(packer->lock);
}

static bool append(struct ctf_packer *packer, const void *data, size_t size)
{
	struct ctf_stream *stream = packer->stream;

	if (!stream->trace)
		return true;
	if (stream->trace->folder.sink)
		return pass_to_sink(packer, data, size);
	if (!open_file(packer, &packer->outcome.error))
		return false;
	if (stream->torn)
		stream->torn = ftruncate(packer->fd, (off_t)stream->size) != 0;
	return (!stream->torn && ctf_append_packets(packer->fd, stream->size, data, size)) ||
	       fail_errno(&packer->outcome.error, "cannot write %s", packer->path);
}

/* Goes back to a mark, which is where the file ends at `size`, and counts what came after it. */
static void give_up(struct ctf_packer *packer, struct ctf_mark kept, uint64_t size)
{
	struct ctf_stream *stream = packer->stream;

	if (packer->fd >= 0 && ftruncate(packer->fd, (off_t)size)) {
		stream->torn = true;
		fail_errno(&packer->outcome.error, "cannot cut %s back to a whole packet",
			   packer->path);
	}
	packer->bytes += size - stream->size;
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
	const bool was_torn = stream->torn;
	const bool written = !size || append(packer, packer->pages + start, size);
	struct stat status;

	if (written) {
		stream->size += size;
		packer->bytes += size;
		packer->outcome.written += packer->staged_events;
	} else {
		const uint64_t first_page = round_down(stream->size, CTF_PAGE);
		uint64_t pages = 0;

		if (packer->fd >= 0 && !was_torn && !fstat(packer->fd, &status) &&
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

/* Whether the file, with what is staged, is too full for `more` bytes. An empty one never is. */
static bool file_is_full(const struct ctf_packer *packer, uint64_t more)
{
	const struct ctf_stream *stream = packer->stream;
	const uint64_t size = round_down(stream->size, CTF_PAGE) + staged_end(packer);

	return stream->file_limit && size && size + more > stream->file_limit;
}

/* The new file is a stream of its own to readers, and its counts start at zero. */
static void next_file(struct ctf_packer *packer)
{
	struct ctf_stream *stream = packer->stream;

	/* A file that never got a packet keeps its turn. */
	if (!flush(packer) && !stream->size)
		return;
	close_file(packer);
	stream->file_index++;
	stream->size = stream->sequence = 0;
	stream->discarded -= TAKE(stream->discarded_on_disk, 0);
	restage(packer);
}

static uint32_t new_instance(const struct ctf_packer *packer)
{
	HOLD_LOCK(packer->lock);

	return packer->stream->trace->metadata->stream_instances++;
}

static void open_packet(struct ctf_packer *packer)
{
	struct ctf_stream *stream = packer->stream;

	if (staged_end(packer) == CTF_BATCH)
		flush(packer);
	/* When it joins chunks, babeltrace2 drops or swaps packets that begin at the same time. */
	if (stream->sequence && packer->time <= stream->last_begin)
		packer->time = stream->last_begin + 1;
	stream->last_begin = packer->time;
	/* Readers show a count only if the stream's first packet says zero. */
	if (stream->sequence)
		stream->discarded_on_disk = stream->discarded;
	else if (stream->trace)
		stream->instance = new_instance(packer);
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

/* It goes just before the next packet if it can, so that no event has to move on for it. */
static void add_leading_packet(struct ctf_packer *packer, bool pad)
{
	const uint64_t time = packer->time;

	packer->time -= time > packer->earlier_time;
	add_empty_packet(packer, pad);
	packer->time = LARGER(packer->time, time);
}

/* Opens a packet with room for `size` bytes, which a page has. */
static void open_packet_for(struct ctf_packer *packer, size_t size)
{
	for (;;) {
		if (file_is_full(packer, HEADER_SIZE + size))
			next_file(packer);
		if (!packer->stream->sequence && packer->stream->discarded &&
		    2 * HEADER_SIZE + size <= CTF_PAGE)
			add_leading_packet(packer, false);
		if (left_in_page(packer) < HEADER_SIZE + size) {
			add_leading_packet(packer, true);
			continue;
		}
		open_packet(packer);
		if ((size_t)(packer->limit - packer->at) >= size)
			return;
		close_packet(packer, true);
	}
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

/* Such an event has a packet of whole pages to itself. */
static void write_large(struct ctf_packer *packer)
{
	AUTO_FREE char *large = TAKE(packer->large, NULL);
	struct ctf_stream *stream = packer->stream;
	const size_t size = packer->large_size, padded = round_up(size, CTF_PAGE);

	if (!large)
		return;
	if (file_is_full(packer, padded + left_in_page(packer) % CTF_PAGE))
		next_file(packer);
	if (staged_end(packer) % CTF_PAGE)
		add_leading_packet(packer, true);

	const bool sound = flush(packer);
	open_packet(packer);
	packer->packet = NULL;
	packer->header.end = packer->time;
	packer->header.content_bits = (uint32_t)size * 8;
	packer->header.packet_bits = (uint32_t)padded * 8;
	memcpy(large, &packer->header, HEADER_SIZE);
	put_event_header(large + HEADER_SIZE, event_header_size(packer->large_id, 0),
			 packer->large_id, packer->time);
	memset(large + size, 0, padded - size);
	packer->staged_events = 1;
	if (sound && append(packer, large, padded)) {
		stream->size += padded;
		packer->bytes += padded;
		packer->outcome.written++;
	} else {
		give_up(packer, packer->marks[0], stream->size);
	}
	restage(packer);
}

static char *begin_large(struct ctf_packer *packer, size_t header_size, uint32_t id, size_t size)
{
	packer->large_size = HEADER_SIZE + header_size + size;
	packer->large = malloc(round_up(packer->large_size, CTF_PAGE) + CTF_EVENT_SLACK);
	packer->large_id = id;
	if (packer->large)
		return packer->large + HEADER_SIZE + header_size;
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
		packer->earlier_time = TAKE(packer->time, time);
		if (HEADER_SIZE + header_size + size > CTF_PAGE)
			return begin_large(packer, header_size, id, size);
		open_packet_for(packer, header_size + size);
		time = packer->time;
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

void ctf_packer_discard(struct ctf_packer *packer, uint64_t count)
{
	ctf_packer_set_cpu(packer, packer->cpu);
	packer->stream->discarded += count;
}

bool ctf_packer_end_batch(struct ctf_packer *packer, size_t size)
{
	const uint64_t page_end = round_down(packer->stream->size, CTF_PAGE) +
				  (uint64_t)(packer->limit - packer->pages);

	if (!packer->packet || page_end % CTF_BATCH ||
	    CTF_COMPACT_HEADER + size <= (size_t)(packer->limit - packer->at))
		return false;
	close_packet(packer, true);
	return true;
}

void ctf_packer_flush(struct ctf_packer *packer)
{
	ctf_packer_set_cpu(packer, packer->cpu);
	flush(packer);
	packer->announced = false;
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

	/* A sink that has no room for events may still take a count of them. */
	bool sound = flush(packer) || (stream->trace && stream->trace->folder.sink);
	while (sound && settle && stream->discarded != stream->discarded_on_disk) {
		packer->earlier_time = packer->time++;
		open_packet_for(packer, 0);
		close_packet(packer, false);
		sound = flush(packer);
	}
	close_file(packer);
	stream->time = packer->time;
	packer->stream = NULL;
}

uint64_t ctf_packer_bytes(const struct ctf_packer *packer)
{
	if (!packer->stream)
		return packer->bytes;
	return packer->bytes + staged_end(packer) - staged_start(packer) +
	       (packer->large
			? round_up(packer->large_size, CTF_PAGE) + left_in_page(packer) % CTF_PAGE
			: 0);
}
