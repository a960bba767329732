/*
 * One trace of a session, apart from where it is written: the metadata of the events of one user,
 * of one process, or of the kernel.
 * The recorder's thread only.
 */
#pragma once

#include <sys/types.h>

#include "ctf/trace.h"
#include "drain/channel.h"
#include "drain/codec.h"

/* The events of one channel that have the same contexts. */
struct stream_class {
	struct stream_class *next;
	const struct recorded_channel *channel;
	uint32_t id;
	uint32_t ordinal; /* Among those of its channel. */
	uint32_t event_count;
	char contexts[];
};

struct event_class {
	struct stream_class *stream_class;
	uint32_t id;
	bool describes_process;
	struct codec codec;
	/* Only if the schema keeps descriptions. */
	struct class_description described;
	char *description;
	char name[];
};

struct schema_key {
	bool kernel;
	uid_t uid;
	/* Zeros unless it is one process's. */
	uint64_t token;
	int32_t pid;
	char process_name[16];
};

/* What the session's tails have been told of a schema. */
struct schema_tap {
	uint32_t number;
	uint32_t revision;
	uint32_t current, known; /* The bits of the tails that have that revision, and any. */
};

struct schema {
	struct schema *next;
	struct schema_key key;
	char subpath[80];
	struct ctf_metadata metadata;
	struct stream_class *stream_classes;
	struct ctf_trace output; /* Unused in a flight recorder. */
	bool keep_descriptions;
	bool in_snapshot;
	uint64_t ended; /* Once its process has: how many had ended by then. */
	uint64_t kept_bytes;
	struct schema_tap tap;
};

struct schema *schema_new(const struct ctf_origin *origin, const struct schema_key *key,
			  struct ctf_folder *chunk);
void schema_free(struct schema *schema);

/* The channel's newest stream class, which is made if it has none. */
struct stream_class *schema_any_stream_class(struct schema *schema,
					     const struct recorded_channel *channel);

/* Declares a class, and may take its description. NULL if that is unsound, or there is no memory.
 */
struct event_class *schema_add_class(struct schema *schema, const struct recorded_channel *channel,
				     char **description, size_t size);
void event_class_free(struct event_class *class);
