/*
 * Turns the records of one class into the contexts and fields of CTF events, after checking them
 * against the class. Any thread.
 */
#pragma once

#include <stdbool.h>

#include "shm/class.h"

struct codec_step {
	uint8_t shape; /* FURROW_SHAPE_SCALAR copies a run of the fixed part. */
	uint8_t element_size;
	uint8_t length_size;
	uint32_t from; /* An offset in the fixed part, or the number of a piece. */
	uint32_t length_offset;
	uint64_t size;
};

struct codec {
	uint32_t fixed_size;
	uint32_t piece_count;
	uint32_t step_count;
	bool verbatim; /* The record's body is the event's, as it is. */
	bool plain;    /* It has only scalars and strings, and the event has every string. */
	struct codec_step *steps;
};

/* One record, from codec_check() to codec_write(). */
struct codec_scratch {
	struct furrow_piece pieces[CLASS_MAX_FIELDS];
	struct codec_run {
		const char *data;
		size_t size;
		size_t zeros;
	} runs[CLASS_MAX_FIELDS];
};

bool codec_init(struct codec *codec, const struct class_description *class);
void codec_free(struct codec *codec);

/* `body` is what follows a record's header. Tells the size of the event, if the record is sound. */
bool codec_check(const struct codec *codec, const char *body, size_t size,
		 struct codec_scratch *scratch, size_t *event_size);

void codec_write(const struct codec *codec, const struct codec_scratch *scratch, char *event);
