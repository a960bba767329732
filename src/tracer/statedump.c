#include "tracer/statedump.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "base/util.h"
#include "tracer/statedump_event.h"
#include "tracer/statedump_image.h"

enum {
	PROCNAME_SIZE = 17
};

/* clang-format off */
OWN_EVENT(start, "lttng_ust_statedump:start", LEVEL_DEBUG_LINE, )
OWN_EVENT(bin_info, "lttng_ust_statedump:bin_info", LEVEL_DEBUG_LINE,
	  IMAGE_RANGE_FIELDS FURROW_STRING(path) FURROW_INT(uint8_t, is_pic) IMAGE_HAS_FIELDS)
OWN_EVENT(build_id, "lttng_ust_statedump:build_id", LEVEL_DEBUG_LINE, BUILD_ID_FIELDS)
OWN_EVENT(debug_link, "lttng_ust_statedump:debug_link", LEVEL_DEBUG_LINE, DEBUG_LINK_FIELDS)
OWN_EVENT(procname, "lttng_ust_statedump:procname", LEVEL_DEBUG_LINE,
	  (ARRAY, (const char *name, ), "procname", FURROW_FLAG_TEXT, name, char, PROCNAME_SIZE))
OWN_EVENT(end, "lttng_ust_statedump:end", LEVEL_DEBUG_LINE, )
/* clang-format on */

struct furrow_event *const statedump_events[] = {
	&start_event,	   &bin_info_event, &build_id_event,
	&debug_link_event, &procname_event, &end_event,
};
const size_t statedump_event_count = COUNT_OF(statedump_events);

#define HERE ((const void *)statedump_emit)

/* The name of the process, which the library's own thread does not share. */
static void dump_procname(void)
{
	AUTO_CLOSE int fd = open("/proc/self/comm", O_RDONLY | O_CLOEXEC);
	char name[PROCNAME_SIZE] = { 0 };
	const ssize_t length = read(fd, name, sizeof(name) - 1);

	if (length > 0)
		name[length - 1] = '\0';
	else
		prctl(PR_GET_NAME, name);
	RECORD(procname, HERE, name);
}

static void dump_image(const struct code_mapping *mapping, void *data)
{
	uint64_t *done_up_to = data;
	struct image image;

	if (mapping->start < *done_up_to || !image_read(mapping, &image))
		return;
	*done_up_to = image.base + image.size;
	RECORD(bin_info, HERE, image.base, image.size, image.path, image.is_pic,
	       image.build_id_size != 0, *image.debug_file != '\0');
	RECORD_IMAGE_DETAILS(build_id, debug_link, HERE, &image);
}

static void dump_images(void)
{
	const uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
	uint64_t done_up_to = 0;

	if (vdso)
		RECORD(bin_info, HERE, vdso, 0, "[linux-vdso.so.1]", false, false, false);
	code_mappings_visit(dump_image, &done_up_to);
}

void statedump_emit(void)
{
	RECORD(start, HERE);
	if (IS_ON(procname) && !secure_getenv("LTTNG_UST_WITHOUT_PROCNAME_STATEDUMP"))
		dump_procname();
	if ((IS_ON(bin_info) || IS_ON(build_id) || IS_ON(debug_link)) &&
	    !secure_getenv("LTTNG_UST_WITHOUT_BADDR_STATEDUMP"))
		dump_images();
	RECORD(end, HERE);
}
