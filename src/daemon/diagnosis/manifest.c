#include "daemon/diagnosis/manifest.h"

#include <string.h>

#include "base/os.h"
#include "base/util.h"

enum {
	/* Far above real programs; a sparse file of any size costs its maker nothing. */
	MAX_MANIFEST = 64 << 20,
	MAX_TABLES = 4096,
	CHUNK = 32 << 10,
	LANES = 4,
};

static bool in_time(const struct manifest_reader *reader)
{
	return os_monotonic_ns() < reader->app->deadline;
}

static bool read_at(const struct manifest_reader *reader, void *data, size_t size, uint64_t offset)
{
	return pread(reader->app->fd, data, size, (off_t)offset) == (ssize_t)size;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

/* A word at a time in several lanes, since hash_bytes() would take ten times as long. */
static bool hash_table(struct manifest_reader *reader)
{
	uint64_t words[CHUNK / sizeof(uint64_t) + LANES], lanes[LANES] = { 0 };

	for (uint64_t at = reader->start; at < reader->end; at += CHUNK) {
		const size_t size = (size_t)SMALLER(reader->end - at, CHUNK);

		if (!read_at(reader, words, size, at))
			return false;
		memset((char *)words + size, 0, sizeof(lanes));
		for (size_t i = 0; i * sizeof(*words) < size; i += LANES)
			for (size_t lane = 0; lane < LANES; lane++)
				lanes[lane] = mix(lanes[lane], words[i + lane]);
	}
	/* One user's table must not stand in for another's. */
	reader->hash = mix(reader->end - reader->start, (uint64_t)reader->app->uid << 32);
	for (size_t lane = 0; lane < LANES; lane++)
		reader->hash = mix(reader->hash, lanes[lane]);
	return true;
}

struct manifest_reader manifest_begin(const struct app *app)
{
	return (struct manifest_reader){ .app = app, .end = sizeof(app->header) };
}

bool manifest_next(struct manifest_reader *reader)
{
	struct shm_manifest_entry entry;
	struct manifest_reader next = *reader;

	if (reader->tables == MAX_TABLES || !in_time(reader) ||
	    !read_at(reader, &entry, sizeof(entry), reader->end))
		return false;
	next.start = reader->end + sizeof(entry);
	next.end = next.start + entry.size;
	next.loaded = entry.loaded;
	next.tables++;
	if (next.end > SMALLER(reader->app->file_size, MAX_MANIFEST) || !hash_table(&next))
		return false;
	*reader = next;
	return true;
}

bool manifest_was_whole(const struct manifest_reader *reader)
{
	return reader->tables && reader->end == reader->app->file_size;
}

bool manifest_for_each_class(const struct manifest_reader *reader,
			     void (*visit)(void *context, const struct class_description *class),
			     void *context)
{
	/* A window that holds any one description, so that memory does not grow with the table. */
	const size_t capacity = (size_t)SMALLER(reader->end - reader->start,
						sizeof(uint32_t) + CLASS_MAX_DESCRIPTION);
	AUTO_FREE char *window = malloc(capacity + 1);
	bool whole = true;

	for (uint64_t at = reader->start; at < reader->end;) {
		const size_t filled = (size_t)SMALLER(reader->end - at, capacity);
		size_t used = 0;
		uint32_t size;

		if (!window || !read_at(reader, window, filled, at))
			return false;
		while (filled - used >= sizeof(size)) {
			struct class_description class;

			if (!in_time(reader))
				return false;
			memcpy(&size, window + used, sizeof(size));
			if (!size || size > filled - used - sizeof(size))
				break;
			if (class_decode(&class, window + used + sizeof(size), size)) {
				visit(context, &class);
				class_description_free(&class);
			} else {
				whole = false;
			}
			used += sizeof(size) + size;
		}
		if (!used)
			return false;
		at += used;
	}
	return whole;
}
