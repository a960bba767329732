/*
 * A session's output as a series of changes to a tree of files. The same bytes lie in the sender's
 * spool and go over the wire, and a position is a count of them since the session began.
 * Any thread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum change_kind {
	/* `data` is the whole new metadata of the trace in the folder `path`. */
	CHANGE_METADATA = 1,
	/*
	 * `data` goes into the stream file `path` at the offset `value`, which is its end. Zero
	 * starts the file anew. It is whole packets of which none crosses a page of the file, or
	 * else one packet of whole pages that starts on one.
	 */
	CHANGE_PACKETS,
	/* The folder `path` is complete. It becomes `data`, whose parents are made as needed. */
	CHANGE_MOVE,
	/* The folder `path` goes, with all that is in it. */
	CHANGE_REMOVE,
	/* No later packet, of any stream old or new, begins before the time `value`. No path. */
	CHANGE_BEACON,
	/* The trace in the folder `path` is complete: its process has ended. */
	CHANGE_SEAL,
	/* The session is over, and this is its last change. No path. */
	CHANGE_END,
	CHANGE_KINDS
};

enum {
	/* In little-endian order: the data's size (4), the kind (2), the path's size (2), value
	 * (8). */
	CHANGE_HEADER_SIZE = 16,
	CHANGE_MAX_PATH = 1023,
	CHANGE_MAX_PACKETS = 5 << 20,
	CHANGE_MAX_METADATA = 64 << 20,
};

/* Encoded, it is the header, the path without a terminator, and the data. */
struct change {
	enum change_kind kind;
	uint64_t value;
	const char *path; /* Relative to the session's folder; empty if there is none. */
	const void *data;
	size_t size;
};

void change_encode_header(const struct change *change, uint8_t header[CHANGE_HEADER_SIZE]);

/* Sets all but `path` and `data`. Refuses an unknown kind, and a size past its kind's limit. */
bool change_decode_header(const uint8_t header[CHANGE_HEADER_SIZE], struct change *change,
			  size_t *path_size, struct error *error);
