#include "preload/libraries.h"

#include <link.h>
#include <pthread.h>
#include <threads.h>

/* clang-format off */
OWN_EVENT(load, "lttng_ust_lib:load", LEVEL_DEBUG_LINE,
	  IMAGE_RANGE_FIELDS FURROW_STRING(path) IMAGE_HAS_FIELDS)
OWN_EVENT(build_id, "lttng_ust_lib:build_id", LEVEL_DEBUG_LINE, BUILD_ID_FIELDS)
OWN_EVENT(debug_link, "lttng_ust_lib:debug_link", LEVEL_DEBUG_LINE, DEBUG_LINK_FIELDS)
OWN_EVENT(unload, "lttng_ust_lib:unload", LEVEL_DEBUG_LINE, IMAGE_BASE_FIELD)
/* clang-format on */

struct furrow_event *const library_events[] = { &load_event, &build_id_event, &debug_link_event,
						&unload_event };

enum {
	MAX_LIBRARIES = 16384
};

struct library {
	uintptr_t base;
	uint64_t size, inode;
	bool seen;
};

/* Not a pthread mutex, which would be recorded. Nothing else is locked while it is held. */
static mtx_t lock;
static struct library libraries[MAX_LIBRARIES];
static size_t library_count;
static uint64_t changes_seen;

struct update {
	const void *ip;
	const struct inquiry *inquiry;
};

static struct library *library_at(uintptr_t address)
{
	for (size_t i = 0; i < library_count; i++)
		if (address - libraries[i].base < libraries[i].size)
			return &libraries[i];
	return NULL;
}

static void forget(struct library *library, const void *ip)
{
	RECORD(unload, ip, library->base);
	*library = libraries[--library_count];
}

static struct library *add(const struct image *image, uint64_t inode, const void *ip)
{
	for (size_t i = library_count; i--;)
		if (libraries[i].base < image->base + image->size &&
		    image->base < libraries[i].base + libraries[i].size)
			forget(&libraries[i], ip);
	RECORD(load, ip, image->base, image->size, image->path, image->build_id_size != 0,
	       *image->debug_file != '\0');
	RECORD_IMAGE_DETAILS(build_id, debug_link, ip, image);
	if (library_count == MAX_LIBRARIES)
		return NULL;
	libraries[library_count] = (struct library){ image->base, image->size, inode, false };
	return &libraries[library_count++];
}

static void visit(const struct code_mapping *mapping, void *data)
{
	struct update *update = data;
	struct library *library = library_at(mapping->start);
	struct image image;

	if (!library || library->inode != mapping->inode)
		library = image_read(mapping, &image) ? add(&image, mapping->inode, update->ip)
						      : NULL;
	if (!library)
		return;
	library->seen = true;
	if (update->inquiry && update->inquiry->address - library->base < library->size &&
	    image_read(mapping, &image)) {
		update->inquiry->answer(&image, update->inquiry->context);
		update->inquiry = NULL;
	}
}

static int count_changes(struct dl_phdr_info *object, size_t size, void *changes)
{
	(void)size;
	*(uint64_t *)changes = (uint64_t)object->dlpi_adds << 32 ^ object->dlpi_subs;
	return 1;
}

void libraries_update(const void *ip, const struct inquiry *inquiry)
{
	const int saved_errno = errno;
	struct update update = { ip, inquiry };
	uint64_t changes = 0;
	int cancel_state;

	dl_iterate_phdr(count_changes, &changes);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	mtx_lock(&lock);
	if (changes != changes_seen || inquiry) {
		for (size_t i = 0; i < library_count; i++)
			libraries[i].seen = false;
		if (code_mappings_visit(visit, &update)) {
			changes_seen = changes;
			for (size_t i = library_count; i--;)
				if (!libraries[i].seen)
					forget(&libraries[i], ip);
		}
	}
	mtx_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

uintptr_t libraries_base_of(uintptr_t address)
{
	mtx_lock(&lock);

	const struct library *library = library_at(address);
	const uintptr_t base = library ? library->base : 0;
	mtx_unlock(&lock);
	return base;
}

/* In a child, its holder may be gone. What that left half done, the next update finishes. */
static void make_lock(void)
{
	mtx_init(&lock, mtx_plain);
}

void libraries_start(void)
{
	make_lock();
	pthread_atfork(NULL, NULL, make_lock);
	libraries_update(NULL, NULL);
}
