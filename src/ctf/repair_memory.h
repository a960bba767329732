/* Repairs the files of a trace as bytes in memory, which is also how they are fuzzed. */
#pragma once

#include "base/buffer.h"
#include "ctf/repair.h"
#include "ctf/tsdl.h"

enum {
	REPAIR_MAX_METADATA = 256 << 20
};

struct repair_bytes {
	const uint8_t *data;
	size_t size;
};

/* Takes a mended packet as its head and the rest. False stops the repair. */
typedef bool repair_sink(void *context, struct repair_bytes head, struct repair_bytes rest);

/*
 * Fills `schema`, and `text` with the whole declarations as plain metadata. Fails on what is not
 * torn but beyond understanding.
 */
bool repair_metadata(struct repair_bytes file, struct tsdl *schema, struct buffer *text,
		     struct repair_tally *tally, struct error *error);

/* False if the sink failed, or memory did; errno tells. */
bool repair_stream(const struct tsdl *schema, struct repair_bytes file, repair_sink *sink,
		   void *context, struct repair_tally *tally);

/* Whether an index of LTTng's lists exactly the packets of a stream, which pass to the sink. */
bool repair_index_matches(const struct tsdl *schema, struct repair_bytes index,
			  struct repair_bytes stream, repair_sink *sink, void *context);
