/*
 * Follows dlopen() and dlclose().
 *
 * The C library takes the search path and $ORIGIN from the return address of dlopen(). So a call
 * that depends on either is passed on by a jump, and its event is recorded from the hook that runs
 * before the new library's constructors.
 */
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "preload/libraries.h"

/* clang-format off */
#define OPEN_FIELDS FURROW_HEX(int, flags) FURROW_STRING(path) IMAGE_HAS_FIELDS

OWN_EVENT(dlopen, "lttng_ust_dl:dlopen", LEVEL_DEBUG_LINE, IMAGE_RANGE_FIELDS OPEN_FIELDS)
OWN_EVENT(dlmopen, "lttng_ust_dl:dlmopen", LEVEL_DEBUG_LINE,
	  IMAGE_RANGE_FIELDS FURROW_INT(Lmid_t, nsid) OPEN_FIELDS)
OWN_EVENT(build_id, "lttng_ust_dl:build_id", LEVEL_DEBUG_LINE, BUILD_ID_FIELDS)
OWN_EVENT(debug_link, "lttng_ust_dl:debug_link", LEVEL_DEBUG_LINE, DEBUG_LINK_FIELDS)
OWN_EVENT(dlclose, "lttng_ust_dl:dlclose", LEVEL_DEBUG_LINE, IMAGE_BASE_FIELD)
/* clang-format on */

/* Locals whose address is taken would keep the caller from ending in a jump. */

struct request {
	const void *caller;
	int flags;
	bool names_namespace;
	Lmid_t nsid;
};

static struct {
	void *(*dlopen)(const char *, int);
	void *(*dlmopen)(Lmid_t, const char *, int);
	int (*dlclose)(void *);
} next;

/* The last call that this thread passed on by a jump, until its library turns up. */
static THREAD_LOCAL struct request pending;
static THREAD_LOCAL char pending_name[NAME_MAX + 1];

static void record_open(const struct image *image, const void *context)
{
	const struct request *request = context;
	const bool has_id = image->build_id_size, has_link = *image->debug_file;

	if (request->names_namespace)
		RECORD(dlmopen, request->caller, image->base, image->size, request->nsid,
		       request->flags, image->path, has_id, has_link);
	else
		RECORD(dlopen, request->caller, image->base, image->size, request->flags,
		       image->path, has_id, has_link);
	RECORD_IMAGE_DETAILS(build_id, debug_link, request->caller, image);
}

static void announce(const struct request *request, uintptr_t address)
{
	const struct inquiry inquiry = { address, record_open, request };
	const bool wanted = IS_ON(dlopen) || IS_ON(dlmopen) || IS_ON(build_id) || IS_ON(debug_link);

	libraries_update(request->caller, wanted ? &inquiry : NULL);
}

static int find_pending(struct dl_phdr_info *object, size_t size, void *address)
{
	(void)size;
	if (strcmp(basename(object->dlpi_name), pending_name) != 0)
		return 0;
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_LOAD)
			*(uintptr_t *)address = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
	return 1;
}

static void catch_up(void)
{
	uintptr_t address = 0;

	if (*pending_name && dl_iterate_phdr(find_pending, &address)) {
		*pending_name = '\0';
		announce(&pending, address);
	} else {
		libraries_update(pending.caller, NULL);
	}
}

static OUT_OF_LINE void expect(const char *file, const void *caller, int flags,
			       bool names_namespace, Lmid_t nsid)
{
	catch_up();
	pending = (struct request){ caller, flags, names_namespace, nsid };
	snprintf(pending_name, sizeof(pending_name), "%s",
		 file && nsid == LM_ID_BASE ? basename(file) : "");
	/* A library that is there already runs no constructors. */
	if (*pending_name)
		catch_up();
}

static uintptr_t address_in(void *handle)
{
	struct link_map *map;

	return dlinfo(handle, RTLD_DI_LINKMAP, &map) ? 0 : (uintptr_t)map->l_ld;
}

static OUT_OF_LINE void *open_here(const char *file, const void *caller, int flags,
				   bool names_namespace, Lmid_t nsid)
{
	const struct request request = { caller, flags, names_namespace, nsid };

	expect(NULL, caller, flags, names_namespace, nsid);

	void *handle =
		names_namespace ? NEXT(dlmopen)(nsid, file, flags) : NEXT(dlopen)(file, flags);
	if (handle)
		announce(&request, address_in(handle));
	return handle;
}

static bool depends_on_caller(const char *file)
{
	return !file || !strchr(file, '/') || strchr(file, '$');
}

FURROW_EXPORT void *dlopen(const char *file, int mode)
{
	if (!depends_on_caller(file))
		return open_here(file, CALLER, mode, false, LM_ID_BASE);
	expect(file, CALLER, mode, false, LM_ID_BASE);
	return NEXT(dlopen)(file, mode);
}

FURROW_EXPORT void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
	if (!depends_on_caller(file))
		return open_here(file, CALLER, mode, true, nsid);
	expect(file, CALLER, mode, true, nsid);
	return NEXT(dlmopen)(nsid, file, mode);
}

FURROW_EXPORT int dlclose(void *handle)
{
	catch_up();

	const uintptr_t base = libraries_base_of(address_in(handle));
	const int result = NEXT(dlclose)(handle);
	if (!result && base)
		RECORD(dlclose, CALLER, base);
	libraries_update(CALLER, NULL);
	return result;
}

static struct furrow_event *events[LIBRARY_EVENT_COUNT + 5] = {
	[LIBRARY_EVENT_COUNT] = &dlopen_event,
	&dlmopen_event,
	&build_id_event,
	&debug_link_event,
	&dlclose_event,
};

static void prepare(void)
{
	memcpy(events, library_events, sizeof(library_events));
	FIND_NEXT(dlopen);
	FIND_NEXT(dlmopen);
	FIND_NEXT(dlclose);
	libraries_start();
}

const struct helper helper = { events, COUNT_OF(events), prepare, catch_up };
