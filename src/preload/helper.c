#include "preload/helper.h"

#include <link.h>

static uintptr_t tracer_start, tracer_size;

bool is_in_tracer(const void *address)
{
	return (uintptr_t)address - tracer_start < tracer_size;
}

static int find_tracer(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)furrow_register - start < segment->p_memsz) {
			tracer_start = start;
			tracer_size = segment->p_memsz;
			return 1;
		}
	}
	return 0;
}

static struct {
	void (*__gmon_start__)(void); /* NOLINT(bugprone-reserved-identifier) */
} next;

static void prepare(void)
{
	if (!FIND_NEXT(__gmon_start__))
		dlerror();
	/* An allocator that sets up its fork handlers first is usable in those of libfurrow. */
	free(malloc(1));
	dl_iterate_phdr(find_tracer, NULL);
	if (helper.prepare)
		helper.prepare();
	/* musl lacks some of the functions that were looked for. */
	dlerror();
}

/* The dynamic linker runs constructors in one thread at a time. */
static __attribute__((constructor)) void before_constructors(void)
{
	static bool started;
	const int saved_errno = errno;

	/* A library that does not need the C library may be set up before it. */
	if (!started && !environ)
		return;

	const bool first = !TAKE(started, true);
	if (first)
		prepare();
	if (next.__gmon_start__)
		next.__gmon_start__();
	if (first)
		furrow_register(FURROW_ABI_VERSION, helper.events,
				helper.events + helper.event_count);
	if (helper.before_constructors)
		helper.before_constructors();
	errno = saved_errno;
}

/*
 * The start-up code of every executable and library calls this hook of gprof's, if it is defined,
 * ahead of its constructors. A preloaded library's own constructor runs after most others, and too
 * late to record them.
 */
FURROW_EXPORT void __gmon_start__(void) /* NOLINT(bugprone-reserved-identifier) */
{
	before_constructors();
}
