/*
 * What one viewer is shown of one session. A viewer merges streams by time and fails if time goes
 * back, so it is told no time past the horizon, before which no unknown stream can begin.
 * The viewer's thread.
 */
#pragma once

#include "relay/live/protocol.h"
#include "relay/live/session.h"

/* A trace as the viewer knows it. It lasts as long as it has cursors, as it does in the viewer. */
struct mirror {
	TAILQ_ENTRY(mirror) in_feed;
	TAILQ_HEAD(, cursor) cursors;
	uint64_t id; /* Also of its metadata stream. */
	uint64_t revision;
	struct declarations declared;
	struct buffer unsent;
	struct patience patience;
	bool announced;
	bool broken; /* Its metadata cannot be brought up to date. */
};

/* A stream as the viewer knows it. */
struct cursor {
	TAILQ_ENTRY(cursor) in_mirror;
	struct feed *feed;
	struct mirror *mirror;
	struct live_file *file;
	uint64_t id;
	uint64_t offset;
	uint64_t time;			   /* The latest that the viewer was told. */
	struct ctf_packet_header previous; /* In the file. Zeroes, if not known. */
	uint32_t instance;
	uint64_t sequence, discarded; /* As the viewer counts them. */
	uint64_t heralded; /* The watch's `next_file` when this stream last told of new ones. */
	struct patience patience;
	/* The packet of the last index, which must outlast its file. */
	char *packet;
	size_t packet_size;
	uint64_t packet_offset;
};

struct feed {
	struct live_watch watch;
	TAILQ_HEAD(, mirror) mirrors;
	uint64_t time;	 /* The latest of any cursor, past or present. */
	char clock[512]; /* The first declaration of one that the viewer saw. */
	size_t held;	 /* Bytes of packets and metadata that await the viewer. */
	bool old_viewer; /* It is babeltrace 1. */
};

/* mirror.c */
enum freshness {
	MIRROR_FRESH,
	MIRROR_LATER,
	MIRROR_BROKEN
};

/* Adds what the viewer lacks to `unsent`. `view` is of one of its files. */
enum freshness mirror_refresh(struct feed *feed, struct mirror *mirror,
			      const struct live_view *view);

/* cursor.c */

/* Takes the file's reference, even if it fails. `id` is even, and the next is for a new mirror. */
struct cursor *cursor_new(struct feed *feed, const struct live_start *start, uint64_t id);
void cursor_free(struct cursor *cursor);

/* Sets `index` in the host's byte order. After INDEX_CLOSED, only free the cursor. */
bool cursor_next(struct cursor *cursor, struct live_index *index, struct error *error);

bool fail_behind(const struct feed *feed, struct error *error);
