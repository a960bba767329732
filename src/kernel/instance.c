/* The life of an instance: making, adopting, setting up and removing it. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/os.h"
#include "base/units.h"
#include "base/util.h"
#include "kernel/instance_private.h"
#include "shm/ticks.h"

#define FILL_MARK_PERCENT "25"
/* The kernel counts the page being written as full, so fewer would always be past the mark. */
#define FEWEST_PAGES 8
#define REMOVAL_TRIES 20
#define REMOVAL_PAUSE_MS 10
#define SYSCALL_BUFFERS "syscall_user_buf_size"

pthread_mutex_t kernel_instance_making = PTHREAD_MUTEX_INITIALIZER;

bool kernel_file_write(int directory, const char *file, int flags, const char *text)
{
	AUTO_CLOSE const int fd = openat(directory, file, O_WRONLY | O_CLOEXEC | flags);

	if (fd < 0)
		return false;
	for (size_t left = strlen(text); left;) {
		const ssize_t written = write(fd, text, left);

		if (written <= 0)
			return false;
		text += written;
		left -= (size_t)written;
	}
	return true;
}

uint64_t kernel_file_number(int directory, const char *file)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return kernel_file_read(directory, file, &text) ? strtoull(text.data, NULL, 10) : 0;
}

bool kernel_instance_write(struct kernel_instance *instance, const char *file, const char *text,
			   struct error *error)
{
	return kernel_file_write(instance->directory, file, O_TRUNC, text) ||
	       fail_errno(error, "cannot set %s of the tracefs instance %s", file, instance->name);
}

void kernel_owner_name(const char *rundir, char name[KERNEL_OWNER_SIZE])
{
	char resolved[PATH_MAX];
	const char *path = realpath(rundir, resolved) ? resolved : rundir;

	snprintf(name, KERNEL_OWNER_SIZE, "furrow_%016" PRIx64, hash_bytes(path, strlen(path)));
}

int kernel_instance_lock(int parent, const char *name)
{
	AUTO_CLOSE int directory = os_open_directory(parent, name);

	return directory < 0 || flock(directory, LOCK_EX | LOCK_NB) ? -1 : TAKE(directory, -1);
}

/*
 * The kernel keeps an instance while any of its files is open. A child between fork and exec soon
 * lets go. Somebody's `cat` may not: then the instance is made harmless, and left to a later sweep.
 */
bool kernel_instance_remove(int parent, const char *name, int directory)
{
	kernel_file_write(directory, "tracing_on", O_TRUNC, "0");
	/* With events enabled, removal waits for every CPU five times as long, and holds up
	 * tracefs. */
	kernel_file_write(directory, "set_event", O_TRUNC, "");
	for (unsigned tries = 0; tries < REMOVAL_TRIES; tries++) {
		if (!unlinkat(parent, name, AT_REMOVEDIR) || errno == ENOENT)
			return true;
		poll(NULL, 0, REMOVAL_PAUSE_MS);
	}
	kernel_file_write(directory, "set_event_pid", O_TRUNC, "");
	kernel_file_write(directory, "trace_clock", O_TRUNC, "local");
	kernel_file_write(directory, "buffer_size_kb", O_TRUNC, "1");
	return false;
}

static const char *clock_name(const struct kernel_instance_options *options)
{
	return options->ticks ? TICKS_TRACE_CLOCK : "mono";
}

/* The clock is set last, so it also tells that the instance's maker lived to finish it. */
static bool has_clock(int directory, const struct kernel_instance_options *options)
{
	AUTO_BUFFER struct buffer clocks = { 0 };
	char chosen[16];

	snprintf(chosen, sizeof(chosen), "[%s]", clock_name(options));
	return kernel_file_read(directory, "trace_clock", &clocks) && strstr(clocks.data, chosen);
}

static bool check_time_namespace(struct error *error)
{
	char offsets[256];
	char *rest;

	if (!os_read_text("/proc/self/timens_offsets", offsets, sizeof(offsets)) ||
	    !(rest = strchr(offsets, ' ')) ||
	    (!strtoll(rest, &rest, 10) && !strtoll(rest, NULL, 10)))
		return true;
	return fail(error, "unsupported",
		    "the daemon is in a time namespace, and the kernel's events have the host's "
		    "monotonic clock: run it outside");
}

/* These pages cannot be swapped and count against no cgroup, so the OOM killer would pay. */
static bool check_memory(uint64_t size, struct error *error)
{
	const uint64_t cpus = (uint64_t)LARGER(sysconf(_SC_NPROCESSORS_ONLN), 1);
	const uint64_t available = os_available_memory();
	uint64_t total;

	if (__builtin_mul_overflow(size, cpus, &total))
		total = UINT64_MAX;
	if (total <= available / 2)
		return true;
	return fail(error, "no-memory",
		    "the kernel's buffers need %s x %" PRIu64 " CPUs = %s, more than half of the "
		    "%s of memory available: use a smaller --subbuf-size or --num-subbuf",
		    size_text(size).text, cpus, size_text(total).text, size_text(available).text);
}

static bool set_size(struct kernel_instance *instance, uint64_t size, struct error *error)
{
	char text[24];

	size = LARGER(size, FEWEST_PAGES * (uint64_t)getpagesize());
	snprintf(text, sizeof(text), "%" PRIu64, size / KIB);
	return kernel_file_write(instance->directory, "buffer_size_kb", O_TRUNC, text) ||
	       fail_errno(error, "the kernel cannot make a buffer of %s for each CPU",
			  size_text(size).text);
}

static bool set_up(struct kernel_instance *instance, const struct kernel_instance_options *options,
		   struct error *error)
{
	/* An instance is born with the options of the top level, which are anybody's. */
	static const char *const unwanted[] = { "options/overwrite", "options/block",
						"options/stacktrace", "options/userstacktrace",
						"options/event-fork" };

	if (!kernel_instance_set_recording(instance, false, error))
		return false;
	kernel_instance_label(instance->directory, options->rundir);
	for (size_t i = 0; i < COUNT_OF(unwanted); i++)
		if (!kernel_instance_write(instance, unwanted[i], "0", error) && errno != ENOENT)
			return false;
	if (!kernel_instance_set_syscall_buffers(instance, 0, error) ||
	    !set_size(instance, options->buffer_size, error))
		return false;
	return kernel_file_write(instance->directory, "trace_clock", O_TRUNC,
				 clock_name(options)) ||
	       fail(error, "unsupported", "this kernel's tracer has no %s clock",
		    clock_name(options));
}

static bool adopt_or_make(struct kernel_instance *instance,
			  const struct kernel_instance_options *options, struct error *error)
{
	AUTO_CLOSE const int parent = kernel_tracefs_open("instances", O_RDONLY | O_DIRECTORY);
	AUTO_CLOSE int old = parent < 0 ? -1 : kernel_instance_lock(parent, instance->name);

	if (old < 0 && errno != ENOENT)
		return fail_errno(error, "cannot take the tracefs instance %s", instance->name);
	if (old >= 0 && options->adopt && has_clock(old, options)) {
		instance->directory = TAKE(old, -1);
		instance->adopted = true;
		return true;
	}
	if (old >= 0 && !kernel_instance_remove(parent, instance->name, old))
		return fail(error, "system", "another program has the tracefs instance %s open",
			    instance->name);
	if (!check_memory(options->buffer_size, error))
		return false;
	if (mkdirat(parent, instance->name, 0700))
		return fail_errno(error, "cannot make the tracefs instance %s", instance->name);
	instance->directory = kernel_instance_lock(parent, instance->name);
	if (instance->directory < 0) {
		fail_errno(error, "cannot open the tracefs instance %s", instance->name);
		unlinkat(parent, instance->name, AT_REMOVEDIR);
		return false;
	}
	return set_up(instance, options, error);
}

struct kernel_instance *kernel_instance_open(const struct kernel_instance_options *options,
					     struct error *error)
{
	char owner[KERNEL_OWNER_SIZE];

	if (!kernel_tracefs_path(error) || (!options->ticks && !check_time_namespace(error)))
		return NULL;
	struct kernel_instance *instance = calloc(1, sizeof(*instance));

	if (!instance) {
		fail_memory(error);
		return NULL;
	}
	instance->directory = -1;
	kernel_owner_name(options->rundir, owner);
	snprintf(instance->name, sizeof(instance->name), "%s_%" PRIx64, owner, options->channel);

	pthread_mutex_lock(&kernel_instance_making);
	const bool made = adopt_or_make(instance, options, error);

	pthread_mutex_unlock(&kernel_instance_making);
	if (made &&
	    kernel_instance_write(instance, "buffer_percent",
				  options->urgent ? "0" : FILL_MARK_PERCENT, error) &&
	    kernel_pages_open(instance, options, error))
		return instance;
	kernel_instance_close(instance);
	return NULL;
}

void kernel_instance_close(struct kernel_instance *instance)
{
	if (!instance)
		return;
	kernel_pages_close(instance);
	if (instance->directory >= 0) {
		AUTO_CLOSE const int parent =
			kernel_tracefs_open("instances", O_RDONLY | O_DIRECTORY);

		kernel_instance_remove(parent, instance->name, instance->directory);
		close(instance->directory);
	}
	free(instance);
}

bool kernel_instance_adopted(const struct kernel_instance *instance)
{
	return instance->adopted;
}

bool kernel_instance_has_syscall_buffers(const struct kernel_instance *instance)
{
	return !faccessat(instance->directory, SYSCALL_BUFFERS, F_OK, AT_EACCESS);
}

bool kernel_instance_set_syscall_buffers(struct kernel_instance *instance, uint32_t size,
					 struct error *error)
{
	if (!kernel_instance_has_syscall_buffers(instance))
		return !size ||
		       fail(error, "unsupported",
			    "this kernel cannot record the data buffers of system calls: its "
			    "tracefs has no " SYSCALL_BUFFERS);
	/* The kernel lowers this to its own limit. */
	if (!kernel_instance_write(instance, SYSCALL_BUFFERS, "4096", error))
		return false;
	const uint64_t granted = kernel_file_number(instance->directory, SYSCALL_BUFFERS);

	if (size <= granted)
		return true;
	return fail(error, "unsupported",
		    "this kernel records at most %" PRIu64 " bytes of a system call's buffer, not "
		    "%" PRIu32 ": lower --syscall-buffers",
		    granted, size);
}

bool kernel_instance_set_recording(struct kernel_instance *instance, bool on, struct error *error)
{
	return kernel_instance_write(instance, "tracing_on", on ? "1" : "0", error);
}
