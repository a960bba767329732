/*
 * Turns the records of a ring into CTF streams. It works on a private copy, so nothing can change
 * a record between its check and its use, and a bad record costs only itself, or the rest of its
 * block if its size is what is bad. The recorder's thread only.
 */
#pragma once

#include "daemon/clock_map.h"
#include "daemon/source.h"

/* The working memory of one recorder. */
struct drain {
	struct clock_map clock;
	uint64_t session_start;
	_Atomic uint64_t *heartbeat; /* Advances as long as work gets done. */
	bool output_failing;
	struct error output_error; /* The latest; its code is null if there was none. */
	struct buffer window;
	struct codec_scratch scratch;
	struct ctf_packer packer;
};

/*
 * Writes what the ring holds to the session's trace, and gives the room back. With `settle`, the
 * trace also shows all loss up to now.
 */
void drain_lane(struct drain *drain, struct source *source, struct lane *lane, bool settle);

/* Writes what the ring holds to `trace`, and leaves the ring alone. Returns how many events. */
uint64_t drain_snapshot(struct drain *drain, struct source *source, struct lane *lane,
			struct ctf_trace *trace);
