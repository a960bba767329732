#include "cli/doctor/libraries.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

enum {
	MAX_LIBRARIES = 1024,
	MAX_ATTEMPTS = 100000
};

/* /etc/ld.so.cache, as glibc has written it since 2.32. Strings are offsets in the file. */
#define CACHE_MAGIC "glibc-ld.so.cache1.1"

struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	uint32_t count;
	char rest[24];
};

struct cache_entry {
	uint32_t flags, name, path;
	char rest[12];
};

struct search {
	const struct library *program;
	struct library *wanted;
	struct buffer cache;
	unsigned attempts;
	bool out_of_memory;
};

static bool try_file(struct search *search, const char *path)
{
	struct library *wanted = search->wanted;
	struct error ignored;

	if (++search->attempts > MAX_ATTEMPTS)
		return false;

	AUTO_CLOSE int fd = elf_file_open(path, &ignored);
	if (fd >= 0 && elf_file_read(&wanted->elf, fd, &ignored) &&
	    wanted->elf.wide == search->program->elf.wide &&
	    wanted->elf.machine == search->program->elf.machine) {
		wanted->path = strdup(path);
		search->out_of_memory |= !wanted->path;
		return true;
	}
	elf_file_free(&wanted->elf);
	wanted->elf = (struct elf_file){ 0 };
	return false;
}

/* `owner` is the file whose folder $ORIGIN stands for. */
static bool try_folders(struct search *search, const char *folders, const struct library *owner)
{
	const char *slash = strrchr(owner->path, '/');
	char path[PATH_MAX];

	for (const char *at = folders; at && *at && search->attempts < MAX_ATTEMPTS;) {
		const size_t length = strcspn(at, ":");
		const size_t token = !strncmp(at, "$ORIGIN", 7)	    ? 7
				     : !strncmp(at, "${ORIGIN}", 9) ? 9
								    : 0;

		if (snprintf(path, sizeof(path), "%.*s%.*s%s/%s",
			     token && slash ? (int)(slash - owner->path) : 0, owner->path,
			     (int)(length - token), at + token, length ? "" : ".",
			     search->wanted->name) < PATH_MAX &&
		    try_file(search, path))
			return true;
		at += length + (at[length] == ':');
	}
	return false;
}

static void read_cache(struct buffer *cache)
{
	AUTO_CLOSE int fd = open("/etc/ld.so.cache", O_RDONLY | O_CLOEXEC);
	char part[16384];

	for (ssize_t count; fd >= 0 && (count = read(fd, part, sizeof(part))) > 0;)
		buffer_append(cache, part, (size_t)count);
}

static bool try_cache(struct search *search)
{
	const struct buffer *cache = &search->cache;
	struct cache_header header;
	struct cache_entry entry;

	if (cache->size < sizeof(header) ||
	    memcmp(cache->data, CACHE_MAGIC, sizeof(header.magic)) != 0)
		return false;
	memcpy(&header, cache->data, sizeof(header));
	for (size_t i = 0;
	     i < SMALLER(header.count, (cache->size - sizeof(header)) / sizeof(entry)); i++) {
		memcpy(&entry, cache->data + sizeof(header) + i * sizeof(entry), sizeof(entry));
		if (entry.name < cache->size && entry.path < cache->size &&
		    !strcmp(cache->data + entry.name, search->wanted->name) &&
		    try_file(search, cache->data + entry.path))
			return true;
	}
	return false;
}

static bool locate(struct search *search, bool privileged)
{
	const struct library *parent = search->wanted->parent;

	if (strchr(search->wanted->name, '/'))
		return try_file(search, search->wanted->name);
	for (const struct library *up = parent; up && !parent->elf.runpath.data; up = up->parent)
		if (!up->elf.runpath.data && try_folders(search, up->elf.rpath.data, up))
			return true;
	return (!privileged && try_folders(search, getenv("LD_LIBRARY_PATH"), search->program)) ||
	       try_folders(search, parent->elf.runpath.data, parent) || try_cache(search) ||
	       try_folders(search, "/lib64:/usr/lib64:/lib:/usr/lib", parent);
}

static bool is_listed(const struct library *program, const char *name)
{
	LIST_FOR_EACH(library, program->next)
		if (!strcmp(library->name, name))
			return true;
	return false;
}

bool libraries_resolve(struct library *program, bool privileged)
{
	struct search search = { .program = program };
	struct library *last = program;
	unsigned count = 0;

	read_cache(&search.cache);
	LIST_FOR_EACH(parent, program) {
		const struct buffer *needed = &parent->elf.needed;

		for (size_t at = 0; parent->path && at < needed->size && count < MAX_LIBRARIES;
		     at += strlen(needed->data + at) + 1) {
			if (is_listed(program, needed->data + at) ||
			    (program->elf.uses_musl && !strncmp(needed->data + at, "libc.", 5)))
				continue;
			search.wanted = calloc(1, sizeof(*search.wanted));
			if (!search.wanted) {
				search.out_of_memory = true;
				break;
			}
			*search.wanted =
				(struct library){ .parent = parent, .name = needed->data + at };
			last = last->next = search.wanted;
			count++;
			locate(&search, privileged);
		}
	}
	search.out_of_memory |= search.cache.failed;
	buffer_free(&search.cache);
	return !search.out_of_memory;
}

void libraries_free(struct library *program)
{
	for (struct library *library = program, *next; library; library = next) {
		next = library->next;
		elf_file_free(&library->elf);
		free(library->path);
		if (library != program)
			free(library);
	}
}
