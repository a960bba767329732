/*
 * Packs events into a stream's file so that it reads at every instant, even if the writer is killed
 * or the disk fills. A packer serves one stream at a time, from begin to finish, and holds the only
 * buffer and descriptor. One thread at a time.
 */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "base/util.h"
#include "ctf/packet.h"
#include "ctf/trace.h"

struct ctf_stream {
	struct ctf_trace *trace; /* Null to only count bytes. */
	char name[256];
	/* With a limit, a multiple of CTF_PAGE, the stream goes on in numbered files. */
	uint64_t file_limit;
	uint64_t file_count; /* If it is not zero, the oldest file makes way. */
	uint64_t file_index;
	uint32_t stream_class;
	uint32_t instance;
	uint64_t size;	     /* Of the file; zero before it is made. */
	uint64_t sequence;   /* Of the next packet. */
	uint64_t time;	     /* No later event may be earlier than this. */
	uint64_t last_begin; /* Of its packets. */
	uint64_t discarded;
	uint64_t discarded_on_disk;
	bool torn; /* The file goes on past `size`, and could not be cut back. */
};

enum {
	CTF_STAGED_PAGES = 64,
	CTF_BATCH = CTF_STAGED_PAGES * CTF_PAGE,
	/* How far past an event's end its writer may scribble. */
	CTF_EVENT_SLACK = 64,
};

/* What became of the events since the owner last zeroed this. */
struct ctf_outcome {
	uint64_t written;
	uint64_t unwritten; /* They are counted as discarded in the stream. */
	uint64_t raised;    /* Too early for their stream, and stamped with its time. */
	uint64_t expired_files;
	bool failed;
	struct error error;
};

struct ctf_packer {
	char *at;
	char *limit; /* The end of the open packet's page; `at` if no packet is open. */
	uint64_t time;
	uint64_t staged_events;
	uint32_t cpu;

	uint64_t bytes; /* Written to all streams so far. */
	/* Optional. Told of a file, and its size, before it is first changed after a flush. */
	void (*before_write)(void *context, const char *path, uint64_t size);
	void *context;
	bool announced;
	/*
	 * Optional, and recursive: held whenever the trace is used, so that packers can share it.
	 * From the first packets that go to a sink, it is kept until ctf_packer_release_sink().
	 */
	pthread_mutex_t *lock;
	bool has_sink;
	struct ctf_stream *stream;
	int fd;
	char path[PATH_MAX + 300];
	char *packet;
	struct ctf_packet_header header;
	char *large; /* An event that is too large for a page, with room for its packet's header. */
	size_t large_size;
	uint32_t large_id;
	uint64_t earlier_time; /* `time`, before the event that is getting a new packet. */
	/* Where each staged page starts, to which a failed write can go back. */
	struct ctf_mark {
		uint64_t events, sequence, discarded;
	} marks[CTF_STAGED_PAGES + 1];
	struct ctf_outcome outcome;
	char pages[CTF_BATCH + CTF_EVENT_SLACK];
};

void ctf_packer_begin(struct ctf_packer *packer, struct ctf_stream *stream, uint32_t cpu);

/* With `settle`, a discard count that no packet has carried yet gets a packet of its own. */
void ctf_packer_finish(struct ctf_packer *packer, bool settle);

/* Writes all that has been added. */
void ctf_packer_flush(struct ctf_packer *packer);

/*
 * If an event of `size` bytes would pass a multiple of CTF_BATCH in the file, pads up to there and
 * returns true. Writes between such offsets cost the kernel least: each takes one large folio.
 */
bool ctf_packer_end_batch(struct ctf_packer *packer, size_t size);

void ctf_packer_release_sink(struct ctf_packer *packer);

/* Shows lost events between the last event and the next. */
void ctf_packer_discard(struct ctf_packer *packer, uint64_t count);

void ctf_packer_set_cpu(struct ctf_packer *packer, uint32_t cpu);

/* Leaves a gap that readers report as lost packets. */
void ctf_packer_skip_packets(struct ctf_packer *packer, uint64_t count);

/* `bytes`, and what is waiting to be written. */
uint64_t ctf_packer_bytes(const struct ctf_packer *packer);

char *ctf_packer_event_slowly(struct ctf_packer *packer, uint32_t id, uint64_t time, size_t size);

static inline void ctf_put_short_time(char *at, uint8_t first_byte, uint64_t time)
{
	const uint32_t word = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
				      ? (uint32_t)time << 8 | first_byte
				      : (uint32_t)first_byte << 24 | ((uint32_t)time & 0xffffff);

	memcpy(at, &word, sizeof(word));
}

/*
 * Adds an event, and returns where its contexts and fields, of `size` bytes, are to be put before
 * the next call. NULL means that it was counted as unwritten.
 */
static inline char *ctf_packer_event(struct ctf_packer *packer, uint32_t id, uint64_t time,
				     size_t size)
{
	char *at = packer->at;

	if (UNLIKELY(id >= CTF_ID_MEDIUM || (time - packer->time) >> CTF_SHORT_TIME_BITS ||
		     CTF_COMPACT_HEADER + size > (size_t)(packer->limit - at)))
		return ctf_packer_event_slowly(packer, id, time, size);
	packer->at = at + CTF_COMPACT_HEADER + size;
	packer->time = time;
	packer->staged_events++;
	ctf_put_short_time(at, (uint8_t)id, time);
	return at + CTF_COMPACT_HEADER;
}
