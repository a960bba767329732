/*
 * Reads the CTF 1.8 traces under some folders as one series in time order, a few packets at a
 * time. It takes what is sound of a damaged or growing trace. One thread at a time.
 */
#pragma once

#include "ctf/decoder.h"

/* A folder with metadata. Chunks of one trace may be one of these, or several. */
struct ctf_input {
	const char *path;
	const struct tsdl *schema;
	size_t number; /* Below ctf_reader_inputs(), for the tables of those who read. */
};

enum ctf_item_kind {
	CTF_ITEM_EVENT,
	CTF_ITEM_LOST_EVENTS,
	CTF_ITEM_LOST_PACKETS,
};

/* It lasts until the next one is asked for. Times are in nanoseconds since 1970. */
struct ctf_item {
	enum ctf_item_kind kind;
	const struct ctf_input *input;
	const char *file; /* The stream's. */
	int64_t time;
	int32_t cpu; /* Negative if the trace does not say. */
	/* The file's first packets were passed over, because an earlier file had them too. */
	bool file_overlaps;
	/* An event's header and body have been read. For loss, the packet's head has. */
	struct ctf_cursor *cursor;
	/* Of loss: how many, from `time` until when. The count is zero if it is not known. */
	uint64_t count;
	int64_t until;
};

struct ctf_read_options {
	/* Only if `has_range`; both ends count. Packets outside it are not read. */
	bool has_range;
	int64_t begin, end;
	/* One stream after the other, each in its own order, which is faster. */
	bool unmerged;
	/* Optional. Is told, in a sentence for each file, what is left out and why. */
	void (*skipped)(void *context, const char *sentence);
	void *context;
};

struct ctf_reader;

/* Fails if there is no trace, or only CTF that it does not cover. */
struct ctf_reader *ctf_reader_open(const char *const *paths, size_t count,
				   const struct ctf_read_options *options, struct error *error);

#define AUTO_READER __attribute__((cleanup(ctf_reader_close)))
void ctf_reader_close(struct ctf_reader **reader);

/* Null at the end, where `error` has a null code, or on a failure. */
const struct ctf_item *ctf_reader_next(struct ctf_reader *reader, struct error *error);

size_t ctf_reader_inputs(const struct ctf_reader *reader);
const struct ctf_input *ctf_reader_input(const struct ctf_reader *reader, size_t number);

/* From the first packet's beginning to the last one's end. False if there is no packet. */
bool ctf_reader_span(const struct ctf_reader *reader, int64_t *begin, int64_t *end);

/* In bytes of stream files. */
void ctf_reader_progress(const struct ctf_reader *reader, uint64_t *done, uint64_t *total);
