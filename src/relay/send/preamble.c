#include "relay/send/preamble.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"
#include "relay/wire.h"

#define SUFFIX ".metadata"

struct preamble_entry {
	struct preamble_entry *next;
	uint64_t position;
	size_t size; /* Of the whole change. */
	bool saved, obsolete;
	char path[];
};

struct name {
	char text[16 + sizeof(SUFFIX)];
};

static struct name file_name(uint64_t position)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64 SUFFIX, position);
	return name;
}

struct head {
	enum change_kind kind;
	size_t size; /* Of the whole change. */
	char path[CHANGE_MAX_PATH + 1];
};

static bool read_head(int file, uint64_t offset, struct head *head)
{
	uint8_t bytes[CHANGE_HEADER_SIZE + CHANGE_MAX_PATH];
	const ssize_t count = pread(file, bytes, sizeof(bytes), (off_t)offset);
	struct change change;
	struct error ignored;
	size_t path_size;

	if (count < CHANGE_HEADER_SIZE ||
	    !change_decode_header(bytes, &change, &path_size, &ignored) ||
	    (size_t)count < CHANGE_HEADER_SIZE + path_size)
		return false;
	head->kind = change.kind;
	head->size = CHANGE_HEADER_SIZE + path_size + change.size;
	memcpy(head->path, bytes + CHANGE_HEADER_SIZE, path_size);
	head->path[path_size] = '\0';
	return true;
}

static void add(struct preamble *preamble, const struct head *head, uint64_t position, bool saved)
{
	const size_t path_size = strlen(head->path) + 1;
	struct preamble_entry *added = malloc(sizeof(*added) + path_size);

	if (!added) {
		preamble->incomplete = true;
		return;
	}
	*added = (struct preamble_entry){ preamble->entries, position, head->size, saved, false };
	memcpy(added->path, head->path, path_size);
	LIST_FOR_EACH(entry, preamble->entries)
		if (!strcmp(entry->path, added->path))
			(entry->position < position ? entry : added)->obsolete = true;
	preamble->entries = added;
}

static void close_folder(struct preamble *preamble, const char *folder)
{
	const size_t size = strlen(folder);

	LIST_FOR_EACH(entry, preamble->entries)
		if (!strncmp(entry->path, folder, size) &&
		    (!entry->path[size] || entry->path[size] == '/'))
			entry->obsolete = true;
}

struct loading {
	struct preamble *preamble;
	uint64_t oldest;
};

static bool load_file(void *context, const char *name)
{
	const struct loading *loading = context;
	struct preamble *preamble = loading->preamble;
	const uint64_t position = strtoull(name, NULL, 16);
	struct head head;
	struct stat status;

	if (strcmp(name, file_name(position).text) != 0)
		return true;
	if (position >= loading->oldest) {
		unlinkat(preamble->folder, name, 0);
		return true;
	}

	AUTO_CLOSE int file = os_open_regular(preamble->folder, name, O_RDONLY);
	if (file >= 0 && !fstat(file, &status) && read_head(file, 0, &head) &&
	    head.kind == CHANGE_METADATA && head.size == (size_t)status.st_size)
		add(preamble, &head, position, true);
	else
		preamble->incomplete = true;
	return true;
}

void preamble_load(struct preamble *preamble, uint64_t oldest)
{
	if (!os_list_directory(preamble->folder, load_file, &(struct loading){ preamble, oldest }))
		preamble->incomplete = true;
	preamble_prune(preamble);
}

void preamble_free(struct preamble *preamble)
{
	while (preamble->entries)
		free(TAKE(preamble->entries, preamble->entries->next));
}

static bool save(int folder, const struct preamble_entry *entry, int segment, uint64_t offset)
{
	AUTO_FREE void *bytes = malloc(entry->size);

	return bytes && pread(segment, bytes, entry->size, (off_t)offset) == (ssize_t)entry->size &&
	       os_replace_file(folder, file_name(entry->position).text, bytes, entry->size, 0600);
}

void preamble_absorb(struct preamble *preamble, int segment, uint64_t start, uint64_t end)
{
	struct head head;

	for (uint64_t at = start; at < end; at += head.size) {
		if (!read_head(segment, at - start, &head)) {
			preamble->incomplete = true;
			break;
		}
		if (head.kind == CHANGE_METADATA)
			add(preamble, &head, at, false);
		else if (head.kind == CHANGE_MOVE || head.kind == CHANGE_REMOVE ||
			 head.kind == CHANGE_SEAL)
			close_folder(preamble, head.path);
	}
	/* Only now, so that a trace that came and went within the segment costs no file. */
	LIST_FOR_EACH(entry, preamble->entries)
		if (!entry->obsolete && entry->position >= start)
			entry->saved =
				save(preamble->folder, entry, segment, entry->position - start);
}

void preamble_prune(struct preamble *preamble)
{
	for (struct preamble_entry **place = &preamble->entries; *place;) {
		if (!(*place)->obsolete) {
			place = &(*place)->next;
			continue;
		}

		AUTO_FREE struct preamble_entry *entry = TAKE(*place, (*place)->next);
		if (entry->saved)
			unlinkat(preamble->folder, file_name(entry->position).text, 0);
	}
}

static bool fail_lost(struct error *error)
{
	return fail(error, "system",
		    "the relay has lost the session, and the spool lacks the metadata to begin "
		    "again; bring back the relay's earlier output, or create the session anew");
}

bool preamble_send(const struct preamble *preamble, preamble_sink *sink, void *context,
		   struct error *error)
{
	AUTO_FREE void *part = malloc(WIRE_MAX_BLOCK);
	bool whole = !preamble->incomplete;

	if (!part)
		return fail_memory(error);
	LIST_FOR_EACH(entry, preamble->entries)
		whole = whole && entry->saved;
	if (!whole)
		return fail_lost(error);
	LIST_FOR_EACH(entry, preamble->entries) {
		AUTO_CLOSE int file = os_open_regular(preamble->folder,
						      file_name(entry->position).text, O_RDONLY);

		for (size_t at = 0; at < entry->size; at += WIRE_MAX_BLOCK) {
			const size_t size = SMALLER(entry->size - at, WIRE_MAX_BLOCK);

			if (file < 0 || pread(file, part, size, (off_t)at) != (ssize_t)size)
				return fail_lost(error);
			if (!sink(context, part, size, error))
				return false;
		}
	}
	return true;
}
