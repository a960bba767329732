#include "ctf/append.h"

#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "ctf/packet.h"

#define HEADER_SIZE sizeof(struct ctf_packet_header)

enum {
	EMPTY_PAGES_PER_WRITE = 16
};

static bool append_empty_pages(int fd, uint64_t offset, struct ctf_packet_header header,
			       size_t size)
{
	const size_t batch = SMALLER(size, (size_t)EMPTY_PAGES_PER_WRITE * CTF_PAGE);
	AUTO_FREE char *pages = calloc(1, batch);

	if (!pages)
		return false;
	header.packet_bits = CTF_PAGE * 8;
	for (size_t done = 0; done < size; done += batch) {
		const size_t part = SMALLER(batch, size - done);

		for (size_t at = 0; at < part; at += CTF_PAGE) {
			memcpy(pages + at, &header, HEADER_SIZE);
			header.sequence++;
		}
		if (!os_write_at(fd, pages, part, offset + done))
			return false;
	}
	return true;
}

/*
 * A packet of many pages cannot be appended in one step. So append empty packets, make one of them
 * by its header, fill it behind its content size, and only then let the header say so.
 */
static bool append_large(int fd, uint64_t offset, const char *packet, size_t size)
{
	struct ctf_packet_header empty;

	memcpy(&empty, packet, HEADER_SIZE);
	empty.end = empty.begin;
	empty.content_bits = HEADER_SIZE * 8;
	return append_empty_pages(fd, offset, empty, size) &&
	       os_write_at(fd, &empty, HEADER_SIZE, offset) &&
	       os_write_at(fd, packet + HEADER_SIZE, size - HEADER_SIZE, offset + HEADER_SIZE) &&
	       os_write_at(fd, packet, HEADER_SIZE, offset);
}

bool ctf_append_packets(int fd, uint64_t offset, const void *packets, size_t size)
{
	struct ctf_packet_header first = { 0 };

	if (size > CTF_PAGE)
		memcpy(&first, packets, HEADER_SIZE);
	return first.packet_bits > CTF_PAGE * 8 ? append_large(fd, offset, packets, size)
						: os_write_at(fd, packets, size, offset);
}
