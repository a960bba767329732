/*
 * Making and mapping ring files. A set has one ring for each CPU, and a catalogue. Each of its
 * spare rings is a file beside it. Functions return NULL and set errno; they allocate nothing,
 * hold no descriptor afterwards, and are safe in any thread and in signal handlers.
 */
#pragma once

#include <sys/types.h>

#include "shm/ring.h"

/* "CHANNEL-KEY" for a set, with the channel's id in 16 hex digits; "CHANNEL-KEY.N" for a spare. */
enum {
	RING_NAME_SIZE = 48
};

struct ring_name {
	char text[RING_NAME_SIZE];
};

struct ring_name ring_name_for_user(uint64_t channel, uid_t uid);
struct ring_name ring_name_for_process(uint64_t channel, uint64_t token);
struct ring_name ring_name_for_spare(const char *set, uint32_t index);

/* Splits a name. `spare` is -1 for a set. */
bool ring_name_parse(const char *name, uint64_t *channel, struct ring_name *set, int *spare);

bool ring_geometry_valid(const struct ring_geometry *geometry);
uint64_t ring_file_size(const struct ring_geometry *geometry);

/*
 * A 32-bit writer uses spare rings only, and is short of addresses. After this call such a process
 * maps a set without its rings' data, and at most RING_NARROW_LIMIT bytes of files in all.
 */
void ring_files_only_write(void);
#define RING_NARROW_LIMIT GIB

/* The bytes of data that lie in a mapping of this file: those of all its rings, or none. */
uint64_t ring_file_mapped_data(const struct ring_geometry *geometry);

/* How many of the first `cpus` spare rings this process uses. Further CPUs share those. */
static inline uint32_t ring_spare_homes(const struct ring_geometry *set, uint32_t cpus)
{
	uint32_t homes = SMALLER(cpus, MAX_SPARE_RINGS);

	while (sizeof(void *) < 8 && homes > 1 && homes * ring_size(set) > RING_NARROW_LIMIT / 4)
		homes /= 2;
	return homes;
}

/* The first `cpus` spare rings stand in for per-CPU rings. Those added later are kept small. */
static inline struct ring_geometry ring_spare_geometry(const struct ring_geometry *set,
						       uint32_t cpus, uint32_t index)
{
	struct ring_geometry spare = { set->block_size, set->block_count, 1, set->overwrite, 0 };

	while (index >= cpus && spare.block_count > 2 && ring_size(&spare) > 8 * MIB)
		spare.block_count /= 2;
	return spare;
}

/*
 * Maps a file, with `access` O_RDWR or O_RDONLY, and tells its owner. EPROTO means that it is not
 * what the geometry calls for.
 */
struct shm_rings *ring_file_open(int directory, const char *name, int access,
				 const struct ring_geometry *geometry, uid_t *owner);

/*
 * Maps this user's file of that name, after making it if nobody has. Rings get their memory for
 * the CPUs that this thread may run on. EPERM means that another user has taken the name.
 */
struct shm_rings *ring_file_join(int directory, const char *name,
				 const struct ring_geometry *geometry, uint64_t token);

/* False if the file has been cut short, so that reading it may raise SIGBUS. */
bool ring_file_is_whole(struct shm_rings *file, const struct ring_geometry *geometry);

void ring_file_unmap(struct shm_rings *file, const struct ring_geometry *geometry);
