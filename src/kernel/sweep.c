/* Removing what killed daemons left in the kernel. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/os.h"
#include "base/util.h"
#include "kernel/feed.h"
#include "kernel/instance_private.h"
#include "kernel/probe.h"

/*
 * A filter is the one kind of free text that an instance keeps. This one is on a rare event, and
 * passes everything, since no task has so long a name.
 */
#define LABEL_FILE "events/sched/sched_kthread_stop/filter"
#define LABEL_START "comm != \"furrow in mounts %ju at "

/* A path means something only in the mount namespace that it came from. */
static bool start_label(struct buffer *label)
{
	struct stat mounts;

	if (stat("/proc/self/ns/mnt", &mounts))
		return false;
	buffer_printf(label, LABEL_START, (uintmax_t)mounts.st_ino);
	return !label->failed;
}

/* An instance without one, as when the path is too long, waits for its own run directory. */
void kernel_instance_label(int directory, const char *rundir)
{
	AUTO_BUFFER struct buffer label = { 0 };
	char path[PATH_MAX];

	if (!realpath(rundir, path) || strpbrk(path, "\"\n") || !start_label(&label))
		return;
	buffer_printf(&label, "%s\"", path);
	if (!label.failed && !kernel_file_write(directory, LABEL_FILE, O_TRUNC, label.data))
		kernel_file_write(directory, LABEL_FILE, O_TRUNC, "0");
}

static bool read_label(int parent, const char *name, char rundir[PATH_MAX])
{
	AUTO_CLOSE const int directory = os_open_directory(parent, name);
	AUTO_BUFFER struct buffer start = { 0 };
	AUTO_BUFFER struct buffer label = { 0 };

	if (directory < 0 || !start_label(&start) ||
	    !kernel_file_read(directory, LABEL_FILE, &label) ||
	    strncmp(label.data, start.data, start.size) != 0)
		return false;
	const char *path = label.data + start.size;

	snprintf(rundir, PATH_MAX, "%.*s", (int)strcspn(path, "\""), path);
	return true;
}

static bool belongs_to(const char *name, const char *rundir)
{
	char owner[KERNEL_OWNER_SIZE];

	kernel_owner_name(rundir, owner);
	return strncmp(name, owner, strlen(owner)) == 0;
}

static bool remove_unused(int parent, const char *name)
{
	pthread_mutex_lock(&kernel_instance_making);
	AUTO_CLOSE const int directory = kernel_instance_lock(parent, name);
	const bool removed = directory >= 0 && kernel_instance_remove(parent, name, directory);

	pthread_mutex_unlock(&kernel_instance_making);
	return removed;
}

struct sweep {
	int parent;
	bool found;
	char rundir[];
};

static bool sweep_own(void *context, const char *name)
{
	struct sweep *sweep = context;

	if (belongs_to(name, sweep->rundir)) {
		sweep->found = true;
		remove_unused(sweep->parent, name);
	}
	return true;
}

/* Its sessions went with the run directory, so no daemon can adopt it any more. */
static bool sweep_orphan(void *context, const char *name)
{
	const struct sweep *sweep = context;
	char other[PATH_MAX];

	if (strncmp(name, KERNEL_PROBE_GROUP_PREFIX, strlen(KERNEL_PROBE_GROUP_PREFIX)) == 0 &&
	    read_label(sweep->parent, name, other) && belongs_to(name, other) &&
	    access(other, F_OK) && errno == ENOENT && remove_unused(sweep->parent, name))
		kernel_probes_sweep(other);
	return true;
}

static void *sweep_the_rest(void *context)
{
	AUTO_FREE struct sweep *sweep = context;
	AUTO_CLOSE const int parent = sweep->parent;

	os_list_directory(parent, sweep_orphan, sweep);
	if (!sweep->found)
		kernel_probes_sweep(sweep->rundir);
	return NULL;
}

/*
 * Any other tracer can hold the kernel's lock on events for many seconds. So the caller waits for
 * that lock only if its own run directory has been tracing the kernel.
 */
void kernel_sweep(const char *rundir)
{
	AUTO_CLOSE int parent = kernel_tracefs_open("instances", O_RDONLY | O_DIRECTORY);
	struct sweep *sweep = parent < 0 ? NULL : malloc(sizeof(*sweep) + strlen(rundir) + 1);
	pthread_t thread;

	if (!sweep)
		return;
	*sweep = (struct sweep){ .parent = TAKE(parent, -1) };
	memcpy(sweep->rundir, rundir, strlen(rundir) + 1);
	os_list_directory(sweep->parent, sweep_own, sweep);
	if (sweep->found)
		kernel_probes_sweep(rundir);
	if (pthread_create(&thread, NULL, sweep_the_rest, sweep))
		sweep_the_rest(sweep);
	else
		pthread_detach(thread);
}
