/*
 * A trace's directory. It holds no descriptor, and is made when it is first written to.
 * One thread at a time.
 */
#pragma once

#include "base/error.h"
#include "ctf/metadata.h"

struct ctf_trace {
	struct ctf_metadata *metadata;
	char *wanted;
	char *path;	   /* Null until made. Beside `wanted` if another trace is there. */
	uint32_t revision; /* Of the metadata on disk. */
};

bool ctf_trace_init(struct ctf_trace *trace, struct ctf_metadata *metadata, const char *root,
		    const char *subpath);
void ctf_trace_free(struct ctf_trace *trace);

/* Makes the directory and brings the metadata in it up to date. */
bool ctf_trace_sync(struct ctf_trace *trace, struct error *error);

/* Starts over at the next sync, if somebody has removed the trace. */
void ctf_trace_recheck(struct ctf_trace *trace);

/* Like mkdir -p. */
bool make_directories(const char *path, struct error *error);
