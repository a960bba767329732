/* A trace on disk: a folder with metadata in it. One thread at a time. */
#pragma once

#include "ctf/folder.h"
#include "ctf/metadata.h"

struct ctf_trace {
	struct ctf_folder folder;
	struct ctf_metadata *metadata;
	uint32_t revision; /* Of the metadata on disk; zero if that may be missing. */
};

bool ctf_trace_init(struct ctf_trace *trace, struct ctf_metadata *metadata,
		    struct ctf_folder *parent, const char *subpath);
void ctf_trace_free(struct ctf_trace *trace);

/* Makes the folder and brings the metadata in it up to date. */
bool ctf_trace_sync(struct ctf_trace *trace, struct error *error);

/* These two tell its sink, if it has one. */
void ctf_trace_commit(struct ctf_trace *trace);
void ctf_trace_seal(struct ctf_trace *trace);

/* For when the folder has been moved or removed: the next sync starts a new trace. */
void ctf_trace_forget(struct ctf_trace *trace);

/* Goes on in the trace at `path`, if an earlier daemon made it for the same session and owner. */
bool ctf_trace_resume(struct ctf_trace *trace, const char *path);
