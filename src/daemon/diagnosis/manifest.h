/*
 * Reads the tables of event classes in a process file. The file is untrusted, and may be torn or
 * change meanwhile: what is unsound is passed over. Any thread.
 */
#pragma once

#include "daemon/diagnosis/apps.h"
#include "shm/class.h"

/* At one table, which is an executable's or a library's. */
struct manifest_reader {
	const struct app *app;
	uint64_t start;
	uint64_t end;
	uint64_t hash; /* Tells a table that is known, which is far cheaper than to decode it. */
	bool loaded;
	unsigned tables;
};

struct manifest_reader manifest_begin(const struct app *app);
bool manifest_next(struct manifest_reader *reader);

/* After the last table: whether there was one, and nothing was left unread. */
bool manifest_was_whole(const struct manifest_reader *reader);

/* False if it passed over something. */
bool manifest_for_each_class(const struct manifest_reader *reader,
			     void (*visit)(void *context, const struct class_description *class),
			     void *context);
