#include "relay/store/unsynced.h"

#include <fcntl.h>
#include <string.h>

#include "base/hash.h"
#include "base/os.h"
#include "base/util.h"
#include "relay/store/tree.h"

bool unsynced_has_room(const struct unsynced *set)
{
	/* The session's folder and both paths of a move, each with all its parents. */
	return set->count + (size_t)4 * TREE_MAX_DEPTH <= UNSYNCED_MAX;
}

static struct touched *find(struct unsynced *set, const char *path, size_t size, bool is_folder)
{
	const uint64_t hash = hash_bytes(path, size);

	for (struct touched *item = set->items; item < set->items + set->count; item++)
		if (item->hash == hash && item->is_folder == is_folder &&
		    !strncmp(item->path, path, size) && !item->path[size])
			return item;
	return NULL;
}

static struct touched *add(struct unsynced *set, const char *path, size_t size, bool is_folder,
			   bool pinned, struct error *error)
{
	struct touched *item = find(set, path, size, is_folder);

	if (item)
		return item;
	if (set->count == UNSYNCED_MAX) {
		fail(error, "limit", "too many files wait for a sync");
		return NULL;
	}
	item = &set->items[set->count];
	*item = (struct touched){ strndup(path, size), hash_bytes(path, size), -1, is_folder,
				  pinned };
	if (!item->path) {
		fail_memory(error);
		return NULL;
	}
	set->count++;
	return item;
}

struct touched *unsynced_find(struct unsynced *set, const char *path)
{
	return find(set, path, strlen(path), false);
}

struct touched *unsynced_file(struct unsynced *set, const char *path, bool pinned,
			      struct error *error)
{
	return add(set, path, strlen(path), false, pinned, error);
}

bool unsynced_parents(struct unsynced *set, const char *path, struct error *error)
{
	for (const char *end = path; end; end = strchr(end + 1, '/'))
		if (!add(set, path, (size_t)(end - path), true, false, error))
			return false;
	return true;
}

static void close_item(struct unsynced *set, struct touched *item)
{
	if (item->fd >= 0) {
		close(TAKE(item->fd, -1));
		set->open--;
	}
}

void unsynced_keep_open(struct unsynced *set, struct touched *file, int fd)
{
	close_item(set, file);
	if (fd < 0)
		return;
	/* Streams take turns, so closing the oldest would always close the next one needed. */
	for (size_t i = set->count; set->open == UNSYNCED_MAX_OPEN && i--;)
		close_item(set, &set->items[i]);
	file->fd = fd;
	set->open++;
}

static int reopen(const struct touched *item, int output)
{
	const char *name;

	if (item->is_folder)
		return tree_open(output, item->path, false);

	AUTO_CLOSE int folder = tree_open_parent(output, item->path, false, &name);
	return folder < 0 ? -1 : os_open_regular(folder, name, O_RDONLY);
}

static bool sync_item(const struct touched *item, int output)
{
	if (item->fd >= 0)
		return !fdatasync(item->fd);

	AUTO_CLOSE int fd = reopen(item, output);
	if (fd < 0)
		return errno == ENOENT;
	return !(item->is_folder ? fsync(fd) : fdatasync(fd));
}

bool unsynced_flush(struct unsynced *set, int output, struct error *error)
{
	const struct touched *const end = set->items + set->count;
	bool synced = true;

	/* With all writes under way, one commit of the file system's journal serves every file. */
	for (const struct touched *item = set->items; item < end; item++)
		if (item->fd >= 0)
			sync_file_range(item->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	for (const struct touched *item = set->items; synced && item < end; item++)
		synced = sync_item(item, output) ||
			 fail_errno(error, "cannot sync %s",
				    *item->path ? item->path : "the output");
	unsynced_clear(set);
	return synced;
}

void unsynced_clear(struct unsynced *set)
{
	while (set->count) {
		struct touched *item = &set->items[--set->count];

		close_item(set, item);
		free(item->path);
	}
}
