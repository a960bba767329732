#include "tracer/manifest.h"

#include <string.h>

#include "base/util.h"
#include "shm/class.h"
#include "shm/layout.h"
#include "tracer/heap.h"

struct manifest manifest;

static const struct class_contexts no_contexts;

static bool reserve(size_t more)
{
	if (more <= manifest.capacity - manifest.size)
		return true;

	const size_t capacity = 2 * manifest.capacity + more;
	char *data = heap_alloc(capacity);
	if (!data)
		return false;
	if (manifest.data)
		memcpy(data, manifest.data, manifest.size);
	heap_free(manifest.data);
	manifest.data = data;
	manifest.capacity = capacity;
	return true;
}

static void set_loaded(struct manifest_range entry, uint32_t loaded)
{
	const struct shm_manifest_entry header = { (uint32_t)(entry.size - sizeof(header)),
						   loaded };

	memcpy(manifest.data + entry.offset, &header, sizeof(header));
}

struct manifest_range manifest_add(struct furrow_event *const *events, size_t count)
{
	struct shm_manifest_entry header;
	struct manifest_range entry = { manifest.size, sizeof(header) };

	for (size_t i = 0; i < count; i++)
		entry.size += sizeof(uint32_t) + class_encode(events[i], &no_contexts, NULL, 0);
	if (!reserve(entry.size))
		return (struct manifest_range){ 0 };

	char *const fresh = manifest.data + entry.offset, *at = fresh + sizeof(header);
	for (size_t i = 0; i < count; i++) {
		char *description = at + sizeof(uint32_t);
		const uint32_t size =
			(uint32_t)class_encode(events[i], &no_contexts, description,
					       (size_t)(fresh + entry.size - description));

		memcpy(at, &size, sizeof(size));
		at = description + size;
	}

	set_loaded(entry, false);
	for (size_t old = 0; old < manifest.size; old += sizeof(header) + header.size) {
		memcpy(&header, manifest.data + old, sizeof(header));
		if (!memcmp(manifest.data + old, fresh, entry.size)) {
			entry.offset = old;
			break;
		}
	}
	manifest.size = LARGER(manifest.size, entry.offset + entry.size);
	set_loaded(entry, true);
	return entry;
}

struct manifest_range manifest_remove(struct manifest_range entry)
{
	if (entry.size) {
		set_loaded(entry, false);
		entry.size = sizeof(struct shm_manifest_entry);
	}
	return entry;
}
