/*
 * The CTF 1.8 description of one trace. It only grows, and all files of the trace share it.
 * One thread at a time.
 */
#pragma once

#include <furrow/abi.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/buffer.h"

/* What all traces of a session say about where they come from. */
struct ctf_origin {
	uint64_t session_id;
	char session[256];
	char hostname[256];
	char boot_id[40];
	int64_t created;	 /* Seconds since the epoch. */
	int64_t clock_offset_ns; /* Real time less CLOCK_MONOTONIC. */
};

/* Whose events a trace holds. */
struct ctf_owner {
	uint32_t uid;
	int32_t pid; /* Zero for all of that user's processes. */
	uint64_t token;
	char process_name[16];
	bool kernel;
	struct utsname system; /* With `kernel`. What is not known is empty. */
};

struct ctf_metadata {
	const struct ctf_origin *origin;
	uint8_t uuid[16];
	struct ctf_owner owner;
	struct buffer declarations;
	uint32_t revision;
	uint32_t stream_classes;
	uint32_t inherited_stream_classes;
	uint32_t stream_instances; /* Each file gets its own, so that its counts start at zero. */
};

struct ctf_event_class {
	uint32_t stream_class;
	uint32_t id;
	const char *name;
	const char *model_uri;
	int level;
	const struct furrow_field *fields;
	size_t field_count;
};

void ctf_metadata_init(struct ctf_metadata *metadata, const struct ctf_origin *origin,
		       struct ctf_owner owner);
void ctf_metadata_free(struct ctf_metadata *metadata);

/* Appends the fields that are not hidden, as the members of a structure. */
void ctf_declare_fields(struct buffer *text, const struct furrow_field *fields, size_t count);

/* Without memory, these two return false and change nothing. */

/* `contexts` is from ctf_declare_fields(). */
bool ctf_metadata_add_stream(struct ctf_metadata *metadata, const char *contexts, uint32_t *id);
bool ctf_metadata_add_event(struct ctf_metadata *metadata, const struct ctf_event_class *event);

/* Goes on from a metadata file, if it is of this session and owner. Nothing is declared yet. */
bool ctf_metadata_resume(struct ctf_metadata *metadata, const char *text);

/* Appends the whole metadata file. */
void ctf_metadata_render(const struct ctf_metadata *metadata, struct buffer *text);

struct ctf_date {
	char text[32];
};

/* Local time as LTTng writes it in metadata and in the names of chunks: 20260101T120000+0100. */
struct ctf_date ctf_date(time_t time);
