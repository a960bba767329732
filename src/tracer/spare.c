#include "tracer/spare.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

#include "base/os.h"
#include "shm/ticks.h"
#include "tracer/blocking.h"
#include "tracer/room.h"

#define RETRY_INTERVAL (100 * NS_PER_MS)

static struct ring_geometry geometry_of(const struct sink *sink, uint32_t index)
{
	return ring_spare_geometry(&sink->channel.geometry, sink->channel.cpus, index);
}

static struct shm_rings *join(const struct sink *sink, uint32_t index)
{
	const struct ring_geometry geometry = geometry_of(sink, index);
	AUTO_CLOSE int folder = os_open_path(sink->folder);

	if (folder < 0)
		return NULL;
	return ring_file_join(folder, ring_name_for_spare(sink->name.text, index).text, &geometry,
			      sink->token);
}

/* The only place where an event may open a file: once for each ring in each process. */
static __attribute__((noinline, cold)) struct shm_rings *map_spare(struct sink *sink,
								   uint32_t index)
{
	const struct ring_geometry geometry = geometry_of(sink, index);
	struct shm_rings *winner = NULL;
	const int saved = errno;
	int cancel_state;

	if (os_monotonic_ns() < LOAD(sink->spare_retry_time))
		return NULL;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	struct shm_rings *file = join(sink, index);
	if (!file) {
		STORE(sink->spare_retry_time, os_monotonic_ns() + RETRY_INTERVAL);
	} else if (!atomic_compare_exchange_strong(&sink->spares[index], &winner, file)) {
		ring_file_unmap(file, &geometry);
		file = winner;
	}
	gate_wake_daemon(sink->gate);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
	return file;
}

void spares_prepare(struct sink *sink)
{
	for (uint32_t i = 0; i < ring_spare_homes(&sink->channel.geometry, sink->channel.cpus); i++)
		if (!LOAD(sink->spares[i]))
			map_spare(sink, i);
}

void spares_unmap(struct sink *sink)
{
	for (uint32_t i = 0; sink->spares && i < MAX_SPARE_RINGS; i++) {
		const struct ring_geometry geometry = geometry_of(sink, i);

		ring_file_unmap(LOAD(sink->spares[i]), &geometry);
	}
}

static void copy_record(char *to, const struct record *record)
{
	const bool ticks = !(record->header.tag & RECORD_MONOTONIC);

	*(struct shm_record *)(void *)to =
		(struct shm_record){ record->header.size, record->header.tag,
				     ticks ? ticks_now() : os_monotonic_ns() };
	to = record_copy_words(to + sizeof(struct shm_record), record->contexts,
			       record->context_size);
	to = record_copy_words(to, record->scalars, record->scalar_size);
	record_copy_pieces(to, record->pieces, record->pieces_end);
}

/* False if the ring is full. */
static bool append(const struct ring *ring, const struct sink *sink, const struct record *record)
{
	struct claim claim;
	enum room room;

	while ((room = room_find(ring, sink, record->header.size, &claim)) == ROOM_AFTER_PADDING) {
		memcpy(claim.destination, &(uint32_t){ RECORD_PADDING }, sizeof(uint32_t));
		STORE_RELEASE(ring->shared->head, claim.next);
		/* A reader that sees this block overwritten must also see the head in it. */
		atomic_thread_fence(memory_order_release);
	}
	if (room == ROOM_FOR_RECORD) {
		copy_record(claim.destination, record);
		STORE_RELEASE(ring->shared->head, claim.next);
	}
	return room != ROOM_FULL;
}

/* False if the ring is taken. */
static bool try_ring(struct sink *sink, uint32_t index, const struct record *record,
		     struct shm_ring **full)
{
	struct shm_rings *file = LOAD_ACQUIRE(sink->spares[index]);

	if (UNLIKELY(!file))
		file = map_spare(sink, index);
	if (!file || !spare_take(file->rings, sink))
		return false;

	const struct ring_geometry geometry = geometry_of(sink, index);
	const struct ring ring = ring_at(file, &geometry, 0);
	if (!append(&ring, sink, record))
		*full = ring.shared;
	spare_release(file->rings);
	return true;
}

/* Returns the ring if it was full, and the event is neither written nor counted. */
static struct shm_ring *try_rings(struct thread *self, struct sink *sink, struct record *record)
{
	struct shm_ring *full = NULL;
	const uint32_t cpu = spare_cpu();
	const uint32_t cpus = SMALLER(sink->channel.cpus, MAX_SPARE_RINGS);
	const uint32_t homes = ring_spare_homes(&sink->channel.geometry, cpus);

	record->header.tag &= RECORD_MONOTONIC | RECORD_CLASS_MASK;
	record->header.tag |= cpu << RECORD_CPU_SHIFT;
	if (try_ring(sink, LIKELY(cpu < homes) ? cpu : cpu % homes, record, &full) ||
	    (LOAD(sink->spares[self->spare_hint]) && self->spare_hint >= cpus &&
	     try_ring(sink, self->spare_hint, record, &full)))
		return full;

	/* Other CPUs' rings come last, or their writers would be driven out in turn. */
	bool may_add = true;
	for (uint32_t i = 0; i < MAX_SPARE_RINGS; i++) {
		const uint32_t index = (cpus + i) % MAX_SPARE_RINGS;

		if ((may_add || LOAD(sink->spares[index])) &&
		    try_ring(sink, index, record, &full)) {
			self->spare_hint = index;
			return full;
		}
		may_add = may_add && LOAD(sink->spares[index]);
	}
	ring_count_loss(&sink->file->rings[cpu % sink->channel.geometry.ring_count],
			RING_LOSS_NO_MEMORY);
	return NULL;
}

void spare_write(struct thread *self, struct sink *sink, struct record *record)
{
	struct wait wait = { 0 };
	struct shm_ring *full;

	do
		full = try_rings(self, sink, record);
	while (full && wait_for_room(sink, full, &wait));
}
