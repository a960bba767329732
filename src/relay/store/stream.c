#include "relay/store/stream.h"

#include <inttypes.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "ctf/append.h"
#include "ctf/packet.h"

#define HEADER_SIZE sizeof(struct ctf_packet_header)
#define LARGEST_FILLER (4 * MIB)

static bool is_whole(const struct ctf_packet_header *header, uint64_t offset, size_t left,
		     size_t total)
{
	const size_t size = header->packet_bits / 8;

	if (header->magic != CTF_MAGIC || header->packet_bits % 8 || size > left ||
	    header->content_bits < HEADER_SIZE * 8 || header->content_bits > header->packet_bits)
		return false;
	return offset % CTF_PAGE + size <= CTF_PAGE ||
	       (size == total && offset % CTF_PAGE == 0 && size % CTF_PAGE == 0);
}

bool stream_check(const struct change *change, struct error *error)
{
	const uint64_t lead = change->value % CTF_PAGE;
	struct ctf_packet_header header;

	if (!change->size || (lead && lead < HEADER_SIZE))
		return fail(error, "protocol",
			    "a change to %s has no packet, or an impossible offset", change->path);
	for (size_t at = 0; at < change->size; at += header.packet_bits / 8) {
		const size_t left = change->size - at;

		if (left >= HEADER_SIZE)
			memcpy(&header, (const char *)change->data + at, HEADER_SIZE);
		if (left < HEADER_SIZE ||
		    !is_whole(&header, change->value + at, left, change->size))
			return fail(error, "protocol",
				    "the packet at %" PRIu64 " of %s is not whole",
				    change->value + at, change->path);
	}
	return true;
}

static bool file_has(int fd, const struct change *change)
{
	char part[4 * CTF_PAGE];

	for (size_t at = 0; at < change->size; at += sizeof(part)) {
		const size_t size = SMALLER(sizeof(part), change->size - at);

		if (pread(fd, part, size, (off_t)(change->value + at)) != (ssize_t)size ||
		    memcmp(part, (const char *)change->data + at, size) != 0)
			return false;
	}
	return true;
}

bool stream_write(int fd, uint64_t size, const struct change *change)
{
	if (size > change->value) {
		/* After a failed sync the cache has what the disk has not, so write it even so. */
		if (file_has(fd, change))
			return os_write_at(fd, change->data, change->size, change->value);
		if (ftruncate(fd, (off_t)change->value))
			return false;
	}
	if (ctf_append_packets(fd, change->value, change->data, change->size))
		return true;

	const int cause = errno;
	if (!ftruncate(fd, (off_t)change->value))
		errno = cause;
	return false;
}

bool stream_fill_gap(int fd, const struct change *change)
{
	struct ctf_packet_header header;

	memcpy(&header, change->data, HEADER_SIZE);
	/* When it joins chunks, babeltrace2 keeps only one of two packets with the same time. */
	header.end = header.begin -= header.begin > 0;
	header.content_bits = HEADER_SIZE * 8;
	header.sequence = header.discarded = 0;
	for (uint64_t at = 0; at < change->value; header.sequence++) {
		const uint64_t left = change->value - at;
		const uint64_t size = left < CTF_PAGE
					      ? left
					      : SMALLER(round_down(left, CTF_PAGE), LARGEST_FILLER);

		header.packet_bits = (uint32_t)size * 8;
		if (!os_write_at(fd, &header, HEADER_SIZE, at))
			return false;
		at += size;
	}
	return !ftruncate(fd, (off_t)change->value);
}
