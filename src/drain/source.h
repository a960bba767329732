/*
 * A set of rings as the daemon reads it, with its spare rings and the classes of its catalogue.
 * The recorder's thread only; while a crew works, whoever has the drain's lock.
 */
#pragma once

#include "ctf/packer.h"
#include "drain/gaps.h"
#include "drain/schema.h"
#include "shm/catalogue.h"
#include "shm/ring_file.h"

/* Centuries of writing would not get a ring this far. */
#define IMPLAUSIBLE_POSITION (UINT64_MAX / 4)

struct lane_stream {
	struct lane_stream *next;
	const struct stream_class *class;
	struct ctf_stream ctf;
};

/* One ring, and how far it has been read. */
struct lane {
	struct lane *next;
	struct ring ring;
	struct shm_rings *spare_file; /* Null for a CPU's ring. */
	uint32_t index;
	uint64_t position;
	uint64_t cleared;
	uint64_t saved_position;      /* The head at the last snapshot. */
	uint64_t tapped, tapped_time; /* How far tails have been shown it. */
	uint64_t losses_seen[RING_LOSS_CAUSES];
	/* Not yet in the trace. */
	uint64_t unreported_losses; /* They belong before the next event. */
	struct gaps gaps;	    /* Those that belong further on. */
	uint64_t unreported_blocks;
	struct lane_stream *streams; /* The one that was used last comes first. */
	bool with_crew;		     /* It has been drained in this round already. */
};

/* Read without a lock, so one that is outgrown stays for as long as its source. */
struct class_table {
	struct class_table *outgrown;
	uint32_t capacity;
	struct event_class *_Atomic classes[]; /* By their id in the catalogue. */
};

struct source {
	struct source *next;
	struct ring_name name;
	ino_t inode;
	uid_t uid;
	uint32_t ordinal; /* Among the sources of its channel and schema. */
	struct recorded_channel *channel;
	struct schema *schema;
	int access;
	struct ring_geometry geometry;
	struct shm_rings *file;
	struct lane *lanes;
	uint8_t spares_known[MAX_SPARE_RINGS / 8];

	struct class_table *_Atomic table;
	uint64_t catalogue_seen;
	uint64_t catalogue_end; /* The least that `catalogue_used` can be, by the classes above. */
	uint64_t description_bytes;
	uint64_t wasted_bytes; /* Read from damaged entries during this visit. */
};

/* The caller sets the schema and the ordinal. */
struct source *source_open(int folder, const char *name, int access,
			   struct recorded_channel *channel);
void source_free(struct source *source);

void source_free_classes(struct source *source);

/* Removes its files. */
void source_unlink(const struct source *source, int folder);

/* False only if it is worth trying again. */
bool source_add_spare(struct source *source, int folder, const char *name, uint32_t index);

/* Frees spare rings whose owners have died while writing. */
void source_release_spares(struct source *source, int processes);

/* If there is none, errno is ENOMEM unless damage is the cause. */
const struct event_class *source_load_class(struct source *source, uint32_t id);

/* Any thread. Null unless it has been loaded. */
static inline const struct event_class *source_known_class(const struct source *source, uint32_t id)
{
	const struct class_table *table = LOAD_ACQUIRE(source->table);

	return LIKELY(table && id < table->capacity) ? LOAD_ACQUIRE(table->classes[id]) : NULL;
}

/* Adds what writers have lost since the last call to `tally`, and returns how much that is. */
uint64_t source_take_losses(struct source *source, struct lane *lane, struct tally *tally);

/* Goes to where the ring says that a daemon had got. */
void lane_resume(struct lane *lane);

void lane_streams_free(struct lane_stream **streams);

/* What a flight recorder's ring holds that no snapshot does. */
uint64_t lane_unsaved_bytes(const struct lane *lane);
