/* Reading an instance: each CPU's pages and counters, and the thread that says when to. */
#include <fcntl.h>
#include <kbuffer.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/os.h"
#include "base/util.h"
#include "kernel/instance_private.h"

/* How soon a CPU that comes online for the first time is watched. */
#define ABSENT_CPU_MS 1000
/* Waking makes scheduler events itself, so waking for each event would never end. */
#define URGENT_PAUSE_MS 1

static void nudge(const struct kernel_waker *waker)
{
	eventfd_write(waker->nudge, 1);
}

/* False if it was something else that ended the wait. */
static bool wait_for_events(struct kernel_instance *instance)
{
	struct pollfd *watched = instance->waker.watched;
	int timeout = -1;

	watched[0] = (struct pollfd){ .fd = instance->waker.nudge, .events = POLLIN };
	for (unsigned cpu = 0; cpu < instance->cpu_count; cpu++)
		watched[cpu + 1] =
			(struct pollfd){ .fd = instance->cpus[cpu].pipe, .events = POLLIN };
	while (poll(watched, instance->cpu_count + 1, timeout) > 0) {
		if (watched[0].revents) {
			eventfd_read(instance->waker.nudge, &(eventfd_t){ 0 });
			break;
		}
		for (unsigned i = 1; i <= instance->cpu_count; i++) {
			if (watched[i].revents == POLLIN)
				return true;
			/* A CPU that has never been online has no buffer yet. */
			if (watched[i].revents) {
				watched[i].fd = -1;
				timeout = ABSENT_CPU_MS;
			}
		}
	}
	return false;
}

static void *watch(void *context)
{
	struct kernel_instance *instance = context;
	struct kernel_waker *waker = &instance->waker;

	while (!atomic_load(&waker->ending)) {
		if (atomic_load(&waker->fired)) {
			eventfd_read(waker->nudge, &(eventfd_t){ 0 });
		} else if (wait_for_events(instance)) {
			atomic_store(&waker->fired, true);
			waker->wake(waker->context);
			if (waker->urgent)
				poll(NULL, 0, URGENT_PAUSE_MS);
		}
	}
	return NULL;
}

void kernel_instance_rearm(struct kernel_instance *instance)
{
	if (atomic_exchange(&instance->waker.fired, false))
		nudge(&instance->waker);
}

static bool start_waker(struct kernel_instance *instance,
			const struct kernel_instance_options *options, struct error *error)
{
	struct kernel_waker *waker = &instance->waker;

	waker->urgent = options->urgent;
	waker->wake = options->wake;
	waker->context = options->context;
	waker->watched = calloc(instance->cpu_count + 1, sizeof(*waker->watched));
	if (!waker->watched)
		return fail_memory(error);
	waker->nudge = eventfd(0, EFD_CLOEXEC);
	if (waker->nudge >= 0 && !(errno = pthread_create(&waker->thread, NULL, watch, instance)))
		return true;
	fail_errno(error, "cannot start the thread that watches the kernel's buffers");
	cleanup_close(&waker->nudge);
	free(TAKE(waker->watched, NULL));
	return false;
}

static bool count_cpu(void *context, const char *name)
{
	unsigned *count = context;

	if (!strncmp(name, "cpu", 3))
		*count = LARGER(*count, (unsigned)strtoul(name + 3, NULL, 10) + 1);
	return true;
}

static int open_cpu_file(const struct kernel_instance *instance, unsigned cpu, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "per_cpu/cpu%u/%s", cpu, name);
	return openat(instance->directory, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static bool open_reader(struct kernel_instance *instance, unsigned cpu, struct error *error)
{
	struct kernel_cpu_reader *reader = &instance->cpus[cpu];

	reader->stats = -1;
	reader->pipe = open_cpu_file(instance, cpu, "trace_pipe_raw");
	if (reader->pipe < 0 && errno == ENOENT)
		return true; /* A gap in the numbers. */
	if (reader->pipe < 0 || (reader->stats = open_cpu_file(instance, cpu, "stats")) < 0)
		return fail_errno(error, "cannot open the kernel's buffer of CPU %u", cpu);
	reader->page = malloc(instance->page_size);
	reader->parser = kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST);
	return (reader->page && reader->parser) || fail_memory(error);
}

bool kernel_pages_open(struct kernel_instance *instance,
		       const struct kernel_instance_options *options, struct error *error)
{
	AUTO_CLOSE const int per_cpu = os_open_directory(instance->directory, "per_cpu");
	const uint64_t stated = kernel_file_number(instance->directory, "buffer_subbuf_size_kb");
	unsigned count = 0;

	if (per_cpu < 0 || !os_list_directory(per_cpu, count_cpu, &count) || !count)
		return fail_errno(error, "cannot list the CPUs of the tracefs instance %s",
				  instance->name);
	instance->page_size = stated ? stated * KIB : (size_t)getpagesize();
	instance->cpus = calloc(count, sizeof(*instance->cpus));
	if (!instance->cpus)
		return fail_memory(error);
	while (instance->cpu_count < count)
		if (!open_reader(instance, instance->cpu_count++, error))
			return false;
	return !options->wake || start_waker(instance, options, error);
}

void kernel_pages_close(struct kernel_instance *instance)
{
	struct kernel_waker *waker = &instance->waker;

	if (waker->watched) {
		atomic_store(&waker->ending, true);
		nudge(waker);
		pthread_join(waker->thread, NULL);
		close(waker->nudge);
		free(waker->watched);
	}
	for (unsigned cpu = 0; cpu < instance->cpu_count; cpu++) {
		const struct kernel_cpu_reader *reader = &instance->cpus[cpu];

		cleanup_close(&reader->pipe);
		cleanup_close(&reader->stats);
		free(reader->page);
		if (reader->parser)
			kbuffer_free(reader->parser);
	}
	free(instance->cpus);
}

unsigned kernel_instance_cpus(const struct kernel_instance *instance)
{
	return instance->cpu_count;
}

static void take_event(struct kernel_cpu_reader *reader,
		       void *(*step)(struct kbuffer *parser, unsigned long long *time))
{
	unsigned long long time = 0;

	reader->event.data = step(reader->parser, &time);
	reader->event.time = time;
	reader->event.size = (uint32_t)kbuffer_event_size(reader->parser);
}

const struct kernel_raw_event *kernel_instance_peek(struct kernel_instance *instance, unsigned cpu)
{
	struct kernel_cpu_reader *reader = &instance->cpus[cpu];

	/* A read gives one page, full or not, which may hold only events that a filter undid. */
	while (!reader->event.data) {
		if (reader->pipe < 0 ||
		    read(reader->pipe, reader->page, instance->page_size) <= 0 ||
		    kbuffer_load_subbuffer(reader->parser, reader->page))
			return NULL;
		take_event(reader, kbuffer_read_event);
	}
	return &reader->event;
}

void kernel_instance_skip(struct kernel_instance *instance, unsigned cpu)
{
	if (instance->cpus[cpu].event.data)
		take_event(&instance->cpus[cpu], kbuffer_next_event);
}

static uint64_t counter(const char *stats, const char *label)
{
	const char *line = strstr(stats, label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

bool kernel_instance_counts(struct kernel_instance *instance, unsigned cpu,
			    struct kernel_counts *counts)
{
	char stats[512];
	const ssize_t size = pread(instance->cpus[cpu].stats, stats, sizeof(stats) - 1, 0);

	*counts = (struct kernel_counts){ 0 };
	if (size <= 0)
		return instance->cpus[cpu].stats < 0;
	stats[size] = '\0';
	counts->lost = counter(stats, "\ndropped events:") + counter(stats, "\noverrun:") +
		       counter(stats, "\ncommit overrun:");
	counts->read = counter(stats, "\nread events:");
	return true;
}
