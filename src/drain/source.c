#include "drain/source.h"

#include <stdio.h>

#include "shm/process_file.h"

/* More than writers could lose in days without the daemon: somebody wrote over the count. */
#define IMPLAUSIBLE_LOSS (UINT64_C(1) << 44)

void lane_resume(struct lane *lane)
{
	const struct ring_progress progress = lane->ring.shared->progress;

	atomic_signal_fence(memory_order_seq_cst);
	lane->position = round_down(progress.position, RECORD_ALIGNMENT);
	lane->cleared = round_down(progress.cleared, RECORD_ALIGNMENT);
	memcpy(lane->losses_seen, progress.losses_seen, sizeof(lane->losses_seen));
	lane->unreported_losses =
		progress.unreported_losses < IMPLAUSIBLE_LOSS ? progress.unreported_losses : 1;
}

static struct lane *add_lane(struct source *source, struct ring ring, uint32_t index)
{
	struct lane *lane = calloc(1, sizeof(*lane));

	if (lane) {
		*lane = (struct lane){ .ring = ring, .index = index };
		lane_resume(lane);
		lane->next = TAKE(source->lanes, lane);
	}
	return lane;
}

struct source *source_open(int folder, const char *name, int access,
			   struct recorded_channel *channel)
{
	struct source *source = calloc(1, sizeof(*source));

	if (!source)
		return NULL;

	const struct ring_geometry *geometry = &source->geometry;
	source->geometry = channel_ring_geometry(&channel->config);
	snprintf(source->name.text, sizeof(source->name.text), "%s", name);
	source->channel = channel;
	source->access = access;
	source->file = ring_file_open(folder, name, access, geometry, &source->uid);

	bool whole = source->file;
	for (uint32_t cpu = geometry->ring_count; whole && cpu-- > 0;)
		whole = add_lane(source, ring_at(source->file, geometry, cpu), cpu);
	if (whole)
		return source;
	source_free(source);
	return NULL;
}

static struct ring_geometry spare_geometry(const struct source *source, uint32_t index)
{
	return ring_spare_geometry(&source->geometry, source->channel->config.cpus, index);
}

void lane_streams_free(struct lane_stream **streams)
{
	while (*streams)
		free(TAKE(*streams, (*streams)->next));
}

void source_free_classes(struct source *source)
{
	struct class_table *table = atomic_exchange(&source->table, NULL);

	for (uint32_t id = 0; table && id < table->capacity; id++)
		event_class_free(table->classes[id]);
	while (table)
		free(TAKE(table, table->outgrown));
}

void source_free(struct source *source)
{
	while (source->lanes) {
		struct lane *lane = TAKE(source->lanes, source->lanes->next);
		const struct ring_geometry geometry = spare_geometry(source, lane->index);

		ring_file_unmap(lane->spare_file, &geometry);
		lane_streams_free(&lane->streams);
		gaps_clear(&lane->gaps);
		free(lane);
	}
	source_free_classes(source);
	ring_file_unmap(source->file, &source->geometry);
	free(source);
}

void source_unlink(const struct source *source, int folder)
{
	LIST_FOR_EACH(lane, source->lanes)
		if (lane->spare_file)
			unlinkat(folder, ring_name_for_spare(source->name.text, lane->index).text,
				 0);
	unlinkat(folder, source->name.text, 0);
}

uint64_t lane_unsaved_bytes(const struct lane *lane)
{
	const uint64_t head = LOAD(lane->ring.shared->head);
	const uint64_t oldest = lane->ring.overwrite ? ring_oldest_intact(&lane->ring, head) : 0;
	/* The origin is followed by padding. */
	const uint64_t first = LARGER(LARGER(lane->position, lane->ring.size), oldest);
	const uint64_t from = LARGER(first, lane->saved_position);

	return head > from ? SMALLER(head - from, lane->ring.size) : 0;
}

bool source_add_spare(struct source *source, int folder, const char *name, uint32_t index)
{
	const struct ring_geometry geometry = spare_geometry(source, index);
	uid_t owner = source->uid;

	if (source->spares_known[index / 8] & 1 << index % 8)
		return true;

	struct shm_rings *file = ring_file_open(folder, name, source->access, &geometry, &owner);
	struct lane *lane = file && owner == source->uid
				    ? add_lane(source, ring_at(file, &geometry, 0), index)
				    : NULL;
	if (!lane) {
		if (!file && errno == EPROTO)
			tally_note_damage(&source->channel->tally);
		ring_file_unmap(file, &geometry);
		return owner != source->uid || errno == EPROTO;
	}
	lane->spare_file = file;
	source->spares_known[index / 8] |= 1 << index % 8;
	return true;
}

void source_release_spares(struct source *source, int processes)
{
	LIST_FOR_EACH(lane, source->lanes) {
		uint64_t owner = lane->spare_file ? LOAD(lane->ring.shared->owner) : 0;

		if (owner && process_proven_dead(processes, owner))
			atomic_compare_exchange_strong(&lane->ring.shared->owner, &owner, 0);
	}
}

static bool make_room_for_class(struct source *source, uint32_t id)
{
	struct class_table *old = source->table;

	if (old && id < old->capacity)
		return true;

	const uint32_t capacity = SMALLER(2 * id + 64, RECORD_CLASS_MASK + 1);
	struct class_table *table = calloc(1, sizeof(*table) + capacity * sizeof(void *));
	if (!table)
		return false;
	table->outgrown = old;
	table->capacity = capacity;
	for (uint32_t i = 0; old && i < old->capacity; i++)
		STORE(table->classes[i], LOAD(old->classes[i]));
	STORE_RELEASE(source->table, table);
	return true;
}

static struct catalogue catalogue_of_source(const struct source *source)
{
	return catalogue_of(source->file, &source->geometry);
}

static void load_class(void *context, uint32_t id)
{
	struct source *source = context;
	const struct catalogue catalogue = catalogue_of_source(source);
	struct event_class *class;
	uint32_t size = 0;

	/* Every record may name a damaged entry that claims to be megabytes long. */
	if (source_known_class(source, id) || source->wasted_bytes > 4 * (uint64_t)CATALOGUE_SIZE)
		return;

	/* Honest entries do not overlap, so together they are no larger than the catalogue. */
	AUTO_FREE char *description = catalogue_read(&catalogue, id, &size);
	if (!description || source->description_bytes + size > CATALOGUE_SIZE ||
	    !make_room_for_class(source, id) ||
	    !(class = schema_add_class(source->schema, source->channel, &description, size))) {
		source->wasted_bytes += size;
		return;
	}

	const uint64_t room = round_up(sizeof(struct shm_catalogue_entry) + size, CATALOGUE_UNIT);
	STORE_RELEASE(source->table->classes[id], class);
	source->description_bytes += size;
	source->catalogue_end =
		LARGER(source->catalogue_end, (uint64_t)(id - 1) * CATALOGUE_UNIT + room);
}

const struct event_class *source_load_class(struct source *source, uint32_t id)
{
	const struct catalogue catalogue = catalogue_of_source(source);
	const uint64_t used = LOAD(source->file->catalogue_used);

	errno = 0;
	load_class(source, id);
	/* All at once, so that the metadata is not replaced for each class as it first occurs. */
	if (TAKE(source->catalogue_seen, used) != used)
		catalogue_for_each(&catalogue, load_class, source);
	return source_known_class(source, id);
}

static void note_largest_lost(struct source *source)
{
	const uint64_t largest = LOAD(source->file->largest_lost);
	struct tally *tally = &source->channel->tally;

	if (largest >> RECORD_CLASS_BITS <= tally->largest_lost)
		return;

	const uint32_t id = largest & RECORD_CLASS_MASK;
	const struct event_class *class =
		source_known_class(source, id) ?: source_load_class(source, id);
	tally->largest_lost = largest >> RECORD_CLASS_BITS;
	snprintf(tally->largest_lost_name, sizeof(tally->largest_lost_name), "%s",
		 class ? class->name : "?");
}

uint64_t source_take_losses(struct source *source, struct lane *lane, struct tally *tally)
{
	uint64_t total = 0;

	for (int cause = 0; cause < RING_LOSS_CAUSES; cause++) {
		const uint64_t count = LOAD_ACQUIRE(lane->ring.shared->lost[cause]);
		const uint64_t more = count - TAKE(lane->losses_seen[cause], count);

		tally->lost[more < IMPLAUSIBLE_LOSS ? cause : LOSS_DAMAGED] +=
			more < IMPLAUSIBLE_LOSS ? more : 1;
		total += more < IMPLAUSIBLE_LOSS ? more : 1;
		if (more && cause == RING_LOSS_TOO_LARGE)
			note_largest_lost(source);
	}
	return total;
}
