/*
 * The quick way for a run of ordinary records: scalars and strings, of known classes, that go into
 * the open packet with a compact header. It stops at any other, and the drain deals with that.
 *
 * The records may still be in their ring, where a writer can change them. So each value is read
 * once, and what is checked is the copy that is used. Any thread.
 */
#pragma once

#include "drain/clock_map.h"
#include "drain/source.h"

enum {
	/* How far past the end of the records it may read. */
	PLAIN_SLACK = 16
};

struct plain_run {
	const struct source *source;
	const struct stream_class *class;
	const struct clock_map *clock;
	struct ctf_packer *packer;
	bool tagged_with_cpu;
};

/* `size` is a multiple of RECORD_ALIGNMENT. Returns how much of it was converted. */
size_t plain_convert(const struct plain_run *run, const char *records, size_t size);
