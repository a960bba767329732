#include "daemon/selection/budget.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <uv.h>

#include "base/os.h"
#include "base/units.h"
#include "daemon/reply.h"
#include "shm/ring_file.h"

/* What is not firm takes no more than this for all CPUs, down to the default size for each. */
#define GENEROUS (512 * MIB)
/* The ring file's header, its first classes, and process files. */
#define OVERHEAD (128 * KIB)

const struct buffer_wishes budget_defaults = { { MIB, false }, { 4, false } };

struct room {
	uint64_t free;
	const char *where;
};

static uint32_t possible_cpus(void)
{
	char list[4096];
	size_t start = 0;

	if (!os_read_text("/sys/devices/system/cpu/possible", list, sizeof(list)))
		return (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
	for (size_t i = 0; list[i]; i++)
		if (list[i] == '-' || list[i] == ',')
			start = i + 1;
	return (uint32_t)strtoul(list + start, NULL, 10) + 1;
}

static uint32_t usable_cpus(uint32_t possible, bool kernel)
{
	cpu_set_t cpus;

	/* The kernel's events come from every CPU, wherever this process may run. */
	if (kernel)
		return (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	return sched_getaffinity(0, sizeof(cpus), &cpus) ? possible : (uint32_t)CPU_COUNT(&cpus);
}

/* A tmpfs may be larger than the memory behind it. */
static struct room find_room(const char *rundir)
{
	const uint64_t limit = uv_get_constrained_memory();
	struct room room = { uv_get_free_memory(), "memory" };
	struct statvfs space;

	if (limit && limit < room.free)
		room = (struct room){ limit, "the memory of this control group" };
	if (rundir && !statvfs(rundir, &space) && space.f_blocks &&
	    (uint64_t)space.f_bavail * space.f_frsize < room.free)
		room = (struct room){ (uint64_t)space.f_bavail * space.f_frsize, rundir };
	return room;
}

static uint64_t total(struct buffer_wishes wishes, uint32_t cpus)
{
	uint64_t bytes;

	return __builtin_mul_overflow(wishes.size.value, wishes.count.value, &bytes) ||
			       __builtin_mul_overflow(bytes, cpus, &bytes)
		       ? UINT64_MAX
		       : bytes;
}

/* Large sub-buffers take large events, so their number gives way first. */
static struct buffer_wishes shrink(struct buffer_wishes wishes, uint32_t cpus, uint64_t most)
{
	while (total(wishes, cpus) > most) {
		const bool can_resize = !wishes.size.firm && wishes.size.value > RING_MIN_BLOCK;

		if (!wishes.count.firm && wishes.count.value > (can_resize ? 4 : 2))
			wishes.count.value /= 2;
		else if (can_resize)
			wishes.size.value /= 2;
		else
			break;
	}
	return wishes;
}

static bool refuse(struct buffer_wishes wishes, uint32_t cpus, struct room room, uint64_t most,
		   struct error *error)
{
	struct buffer_wishes fitting = wishes;
	AUTO_FREE char *remedy = NULL;

	fitting.size.firm = false;
	fitting.count.firm = true;
	fitting = shrink(fitting, cpus, most);
	fitting.count.firm = false;
	fitting = shrink(fitting, cpus, most);
	if (total(fitting, cpus) > most ||
	    asprintf(&remedy, "--subbuf-size=%s --num-subbuf=%" PRIu64 " would fit",
		     size_option(fitting.size.value).text, fitting.count.value) < 0)
		remedy = NULL;
	return fail(error, "no-memory",
		    "%" PRIu64 " sub-buffers of %s on each of %u CPUs need %s, but %s has %s free "
		    "(and one CPU's may take %s at most); %s",
		    wishes.count.value, size_text(wishes.size.value).text, cpus,
		    size_text(total(wishes, cpus)).text, room.where, size_text(room.free).text,
		    size_text(RING_MAX_SIZE).text,
		    remedy ? remedy : "make room there, or set FURROW_RUNDIR");
}

bool budget_fit(const char *rundir, struct buffer_wishes wishes, struct channel_config *config,
		json_t *warnings, struct error *error)
{
	const uint32_t possible = SMALLER(possible_cpus(), RECORD_CPU_MASK + 1);
	const uint32_t cpus =
		SMALLER(usable_cpus(possible, config->flags & CHANNEL_KERNEL), possible);
	const struct room room = find_room(rundir);
	const uint64_t most =
		SMALLER(room.free - SMALLER(room.free, OVERHEAD), RING_MAX_SIZE * cpus);
	const struct buffer_wishes modest =
		shrink(wishes, cpus, LARGER(GENEROUS, total(budget_defaults, cpus)));
	/* Half is left for spare rings, other channels and other programs. */
	const struct buffer_wishes chosen =
		shrink(wishes.size.firm || wishes.count.firm ? wishes : modest, cpus, most / 2);

	if (total(chosen, cpus) > most)
		return refuse(chosen, cpus, room, most, error);
	if (total(chosen, cpus) < total(modest, cpus))
		warn_user(warnings,
			  "The buffers were shrunk to %" PRIu64 " sub-buffers of %s for each CPU, "
			  "since %s has only %s free.",
			  chosen.count.value, size_text(chosen.size.value).text, room.where,
			  size_text(room.free).text);
	config->cpus = cpus;
	config->geometry.block_size = chosen.size.value;
	config->geometry.block_count = (uint32_t)chosen.count.value;
	config->geometry.ring_count = possible;
	config->geometry.catalogue_size = CATALOGUE_SIZE;
	return true;
}
