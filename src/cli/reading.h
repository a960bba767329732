/*
 * What view, report and export share: which traces the arguments name, the range of time, warnings
 * about what is left out, and progress. Main thread only.
 *
 * A command's table begins with READING_PARAMETERS, and its own enum with READING_PARAMETER_COUNT.
 * Then: reading_open(), reading_next() until it is null, reading_finish(), and its own output.
 */
#pragma once

#include "base/buffer.h"
#include "cli/call.h"
#include "ctf/reader.h"

enum {
	READING_TARGETS,
	READING_BEGIN,
	READING_END,
	READING_PARAMETER_COUNT,
};

#define READING_PARAMETERS \
	[READING_TARGETS] = { .kind = KIND_TEXT, \
			      .placeholder = "TRACE|SESSION", \
			      .help = "Folders of traces, or sessions (default: the current one)", \
			      .repeats = true }, \
	[READING_BEGIN] = { "begin", 0, KIND_TEXT, "TIME", \
			    .help = "Leave out what is earlier, as in 14:02:07.5 or +1.5s" }, \
	[READING_END] = { "end", 0, KIND_TEXT, "TIME", .help = "Leave out what is later" }

/* Zeroed memory with the options set is ready. It must not move once it is open. */
struct reading {
	bool unmerged; /* As in ctf_read_options. */
	bool no_progress;
	/* If the trace can describe libraries, the items before `begin` come too. */
	bool needs_libraries;
	bool may_be_missing; /* For reading_find(): a folder need not exist yet. */

	/* Absolute, for titles and messages. */
	char **paths;
	size_t path_count;
	struct ctf_reader *reader;
	/* The range that was asked for, or the limits of the type. */
	int64_t begin, end;
	/* How many parts were left out, and the first few sentences, each ending in a newline. */
	size_t skipped_count;
	struct buffer skipped;

	struct call *call;
	bool has_growing, from_start, has_progress, is_probing;
	uint32_t items;
	uint64_t next_progress;
};

/* Sets `paths`, and has running sessions write out what they hold. A live session gives a URL. */
bool reading_find(struct reading *reading, struct call *call, struct error *error);

/* Finds the traces, unless that has been done, and opens the reader. */
bool reading_open(struct reading *reading, struct call *call, struct error *error);

#define AUTO_READING __attribute__((cleanup(reading_close)))
void reading_close(struct reading *reading);

void reading_show_progress(struct reading *reading);

/* As ctf_reader_next(). It shows progress if standard error is a terminal and the work is long. */
static inline const struct ctf_item *reading_next(struct reading *reading, struct error *error)
{
	if (!(uint16_t)++reading->items)
		reading_show_progress(reading);
	return ctf_reader_next(reading->reader, error);
}

static inline bool reading_is_early(const struct reading *reading, const struct ctf_item *item)
{
	return (item->kind == CTF_ITEM_EVENT ? item->time : item->until) < reading->begin;
}

/* Such an event is needed even if it is early, to give addresses their names. */
bool reading_describes_libraries(const struct ctf_item *item);

/* To call before writing to standard error. */
void reading_erase_progress(struct reading *reading);

/* Erases the progress, and sets the call's exit status if damaged parts were left out. */
void reading_finish(struct reading *reading);
