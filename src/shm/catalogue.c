#include "shm/catalogue.h"

#include <string.h>

#include "base/hash.h"
#include "base/os.h"
#include "shm/ring_file.h"

/* Four times the length of a chain in a full catalogue: it ends a walk through scribbled links. */
enum {
	MAX_CHAIN = 4 * (RECORD_CLASS_MASK + 1) / CATALOGUE_BUCKETS
};

struct catalogue catalogue_of(struct shm_rings *file, const struct ring_geometry *geometry)
{
	return (struct catalogue){ file, ring_at(file, geometry, 0).data +
						 ring_file_mapped_data(geometry) };
}

/* Copies an entry's header, and returns where its description lies; NULL if that cannot be. */
static const char *locate(const struct catalogue *catalogue, uint32_t id,
			  struct shm_catalogue_entry *header)
{
	const uint64_t offset = (uint64_t)id * CATALOGUE_UNIT;

	if (!id || id > RECORD_CLASS_MASK || offset > LOAD(catalogue->file->catalogue_used))
		return NULL;
	memcpy(header, catalogue->entries + offset, sizeof(*header));
	/* The compiler must check this copy, and not read shared memory again. */
	atomic_signal_fence(memory_order_seq_cst);
	if (header->size > CATALOGUE_SIZE - offset - sizeof(*header))
		return NULL;
	return catalogue->entries + offset + sizeof(*header);
}

static uint32_t find(const struct catalogue *catalogue, uint32_t id, const char *description,
		     uint32_t size, uint64_t hash)
{
	struct shm_catalogue_entry header;

	for (int steps = 0; steps < MAX_CHAIN; steps++, id = header.next) {
		const char *other = locate(catalogue, id, &header);

		if (!other)
			break;
		if (header.hash == hash && header.size == size && !memcmp(other, description, size))
			return id;
	}
	return 0;
}

uint32_t catalogue_add(const struct catalogue *catalogue, const char *description, uint32_t size)
{
	const uint64_t hash = hash_bytes(description, size);
	shared_u32 *bucket = &catalogue->file->buckets[hash % CATALOGUE_BUCKETS];
	uint32_t first = LOAD_ACQUIRE(*bucket);
	uint32_t id = find(catalogue, first, description, size, hash);

	if (id)
		return id;

	const uint64_t room = round_up(sizeof(struct shm_catalogue_entry) + size, CATALOGUE_UNIT);
	/* The first unit stays empty, so that no class has the id zero. */
	const uint64_t offset =
		atomic_fetch_add(&catalogue->file->catalogue_used, room) + CATALOGUE_UNIT;
	if (offset % CATALOGUE_UNIT || offset > CATALOGUE_SIZE || room > CATALOGUE_SIZE - offset ||
	    !os_back_mapping(catalogue->entries + offset, room))
		return 0;

	struct shm_catalogue_entry *entry = (void *)(catalogue->entries + offset);
	entry->size = size;
	entry->hash = hash;
	memcpy(entry->description, description, size);
	while (!id) {
		entry->next = first;
		if (atomic_compare_exchange_strong(bucket, &first,
						   (uint32_t)(offset / CATALOGUE_UNIT)))
			return (uint32_t)(offset / CATALOGUE_UNIT);
		id = find(catalogue, first, description, size, hash);
	}
	return id;
}

char *catalogue_read(const struct catalogue *catalogue, uint32_t id, uint32_t *size)
{
	struct shm_catalogue_entry header;
	const char *description = locate(catalogue, id, &header);
	AUTO_FREE char *copy = description && header.size ? malloc(header.size) : NULL;

	if (!copy)
		return NULL;
	memcpy(copy, description, header.size);
	*size = header.size;
	return hash_bytes(copy, header.size) == header.hash ? TAKE(copy, NULL) : NULL;
}

void catalogue_for_each(const struct catalogue *catalogue,
			void (*visit)(void *context, uint32_t id), void *context)
{
	struct shm_catalogue_entry header;

	for (int bucket = 0; bucket < CATALOGUE_BUCKETS; bucket++) {
		uint32_t id = LOAD_ACQUIRE(catalogue->file->buckets[bucket]);

		for (int steps = 0; steps < MAX_CHAIN && locate(catalogue, id, &header); steps++) {
			visit(context, id);
			id = header.next;
		}
	}
}
