/*
 * Takes a trace that goes elsewhere than to local files. Its folders and metadata are still made
 * locally, which settles their names; its packets are not. One thread at a time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct ctf_packets {
	const char *path;
	uint64_t offset;  /* The file's end. Zero starts it anew. */
	const void *data; /* As ctf_append_packets() takes it. */
	size_t size;
	bool has_events;
};

/* Paths are those of the local folders. A call takes effect whole, or not at all. */
struct ctf_sink {
	bool (*metadata)(struct ctf_sink *sink, const char *folder, const void *text, size_t size,
			 struct error *error);
	bool (*packets)(struct ctf_sink *sink, const struct ctf_packets *packets,
			struct error *error);
	/* Nothing more will be added to that trace. */
	void (*seal)(struct ctf_sink *sink, const char *folder);
	/* What it has taken so far will not be taken back. */
	void (*commit)(struct ctf_sink *sink);
};
