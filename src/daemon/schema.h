/*
 * One trace of a session, apart from where it is written: the metadata of one user's events.
 * The recorder's thread only.
 */
#pragma once

#include <sys/types.h>

#include "ctf/trace.h"
#include "daemon/channel.h"
#include "daemon/codec.h"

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
	struct codec codec;
	char name[];
};

struct schema {
	struct schema *next;
	uid_t uid;
	char subpath[64];
	struct ctf_metadata metadata;
	struct stream_class *stream_classes;
	struct ctf_trace output; /* Unused in a flight recorder. */
};

/* `root` is the session's output directory, or NULL. */
struct schema *schema_new(const struct ctf_origin *origin, uid_t uid, const char *root);
void schema_free(struct schema *schema);

/* The channel's newest stream class, which is made if it has none. */
struct stream_class *schema_any_stream_class(struct schema *schema,
					     const struct recorded_channel *channel);

/* Declares a class. NULL if the description is unsound, or there is no memory. */
struct event_class *schema_add_class(struct schema *schema, const struct recorded_channel *channel,
				     const char *description, size_t size);
void event_class_free(struct event_class *class);
