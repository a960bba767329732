#include "control/buffer_plan.h"

#include <ctype.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/os.h"
#include "base/util.h"
#include "shm/ring_file.h"

/* What is not firm takes no more than this for all CPUs, down to the default size for each. */
#define GENEROUS (512 * MIB)
/* The ring file's header, its first classes, and process files. */
#define OVERHEAD (128 * KIB)

const struct buffer_wishes buffer_defaults = { { MIB, false }, { 4, false } };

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

/* A group is bound by the limits of those above it too. Cuts up `group`. */
static uint64_t limit_of_group(const char *mount, char *group, const char *file)
{
	uint64_t least = UINT64_MAX;

	for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
		char path[PATH_MAX], text[32];

		*end = '\0';
		snprintf(path, sizeof(path), "%s%s/%s", mount, group, file);
		if (os_read_text(path, text, sizeof(text)) && isdigit((unsigned char)*text))
			least = SMALLER(least, (uint64_t)strtoull(text, NULL, 10));
	}
	return least;
}

static uint64_t limit_of_control_groups(void)
{
	static const struct {
		const char *label, *mount, *file;
	} versions[] = { { ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes" },
			 { "::", "/sys/fs/cgroup", "memory.max" } };
	uint64_t least = UINT64_MAX;
	char text[8192], *rest = text;

	os_read_text("/proc/self/cgroup", text, sizeof(text));
	for (char *line; (line = strsep(&rest, "\n"));) {
		line += strspn(line, "0123456789");
		for (size_t i = 0; i < COUNT_OF(versions); i++) {
			const size_t length = strlen(versions[i].label);

			if (strncmp(line, versions[i].label, length) != 0)
				continue;

			const uint64_t limit =
				limit_of_group(versions[i].mount, line + length, versions[i].file);
			least = SMALLER(least, limit);
		}
	}
	return least;
}

static void consider(struct buffer_plan *plan, const char *where, uint64_t bytes)
{
	if (plan->where && bytes >= plan->free)
		return;
	plan->where = where;
	plan->free = bytes;
}

/* A tmpfs may be larger than the memory behind it. */
static void find_room(struct buffer_plan *plan, const char *folder)
{
	struct statvfs space;

	consider(plan, "memory", os_available_memory());
	consider(plan, "the memory of this control group", limit_of_control_groups());
	if (folder && !statvfs(folder, &space) && space.f_blocks)
		consider(plan, folder, (uint64_t)space.f_bavail * space.f_frsize);
}

uint64_t buffer_plan_total(struct buffer_wishes wishes, uint32_t cpus)
{
	uint64_t bytes;

	return __builtin_mul_overflow(wishes.size.value, wishes.count.value, &bytes) ||
			       __builtin_mul_overflow(bytes, cpus, &bytes)
		       ? UINT64_MAX
		       : bytes;
}

/* Large sub-buffers take large events, so their number gives way first. */
struct buffer_wishes buffer_plan_shrink(struct buffer_wishes wishes, uint32_t cpus, uint64_t most)
{
	while (buffer_plan_total(wishes, cpus) > most) {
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

struct buffer_plan buffer_plan_make(const char *folder, struct buffer_wishes wishes, bool kernel)
{
	const uint32_t possible = SMALLER(possible_cpus(), RECORD_CPU_MASK + 1);
	const uint32_t cpus = SMALLER(usable_cpus(possible, kernel), possible);
	const struct buffer_wishes modest = buffer_plan_shrink(
		wishes, cpus, LARGER(GENEROUS, buffer_plan_total(buffer_defaults, cpus)));
	struct buffer_plan plan = { .possible_cpus = possible, .cpus = cpus };

	find_room(&plan, folder);
	plan.most = SMALLER(plan.free - SMALLER(plan.free, OVERHEAD), RING_MAX_SIZE * cpus);
	/* Half is left for spare rings, other channels and other programs. */
	plan.chosen = buffer_plan_shrink(wishes.size.firm || wishes.count.firm ? wishes : modest,
					 cpus, plan.most / 2);
	plan.fits = buffer_plan_total(plan.chosen, cpus) <= plan.most;
	plan.shrunk = buffer_plan_total(plan.chosen, cpus) < buffer_plan_total(modest, cpus);
	return plan;
}
