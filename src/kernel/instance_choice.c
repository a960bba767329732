/*
 * Which events and tasks an instance records. The kernel's lists are the only copy, so an adopted
 * instance needs nothing special.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tracefs.h>

#include "base/util.h"
#include "kernel/instance_private.h"
#include "kernel/wish.h"

/* The highest pid_max, which no task has. */
#define NO_TASK 4194304U
/* It is meant to stay inside the kernel, so the C library has no name or text for it. */
#define KERNEL_ENOTSUPP 524

/* Lines of "system:name", as set_event has them. */
struct event_list {
	struct buffer text;
	char **lines; /* Sorted. */
	size_t count;
};

#define AUTO_EVENT_LIST __attribute__((cleanup(free_event_list)))

static void free_event_list(struct event_list *list)
{
	buffer_free(&list->text);
	free((void *)list->lines);
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool sort_lines(struct event_list *list)
{
	size_t most = 1;
	char *rest = list->text.data;

	for (size_t i = 0; i < list->text.size; i++)
		most += list->text.data[i] == '\n';
	if (list->text.failed || !(list->lines = (char **)calloc(most, sizeof(*list->lines))))
		return false;
	for (char *line; (line = strsep(&rest, "\n"));)
		if (*line)
			list->lines[list->count++] = line;
	qsort((void *)list->lines, list->count, sizeof(*list->lines), compare_lines);
	return true;
}

/* Turns on or off what is in `list` and not in `except`. Returns the first that was refused. */
static const char *switch_events(int set_event, const struct event_list *list,
				 const struct event_list *except, bool on)
{
	for (size_t i = 0; i < list->count; i++) {
		char command[512];

		if (bsearch((const void *)&list->lines[i], (const void *)except->lines,
			    except->count, sizeof(*except->lines), compare_lines))
			continue;
		snprintf(command, sizeof(command), "%s%s\n", on ? "" : "!", list->lines[i]);
		/* Turning off fails only for an event that has gone with its module. */
		if (write(set_event, command, strlen(command)) < 0 && on)
			return list->lines[i];
	}
	return NULL;
}

static bool list_event(struct buffer *text, const struct kernel_event_name *event,
		       struct error *error)
{
	if (event->name) {
		buffer_printf(text, "%s:%s\n", event->system, event->name);
		return true;
	}
	char **names = tracefs_system_events(kernel_tracefs_path(error), event->system);

	if (!names)
		return fail(error, "no-event", "this kernel has no %s events", event->system);
	for (char **name = names; *name; name++)
		buffer_printf(text, "%s:%s\n", event->system, *name);
	tracefs_list_free(names);
	return true;
}

static void explain_refusal(const struct kernel_event_name *events, size_t count, const char *line,
			    struct error *error)
{
	const char *name = strchr(line, ':') + 1, *probe = NULL;

	for (size_t i = 0; i < count && !probe; i++)
		if (events[i].probe && !strcmp(events[i].name, name))
			probe = events[i].probe;
	if (!probe)
		fail_errno(error, "the kernel cannot enable the event %s", line);
	else if (errno == KERNEL_ENOTSUPP)
		fail(error, "unsupported",
		     "the kernel cannot put the probe %s on the instruction at that place", probe);
	else
		fail_errno(error, "the kernel cannot enable the probe %s", probe);
}

bool kernel_instance_set_events(struct kernel_instance *instance,
				const struct kernel_event_name *events, size_t count,
				struct error *error)
{
	AUTO_EVENT_LIST struct event_list wanted = { 0 };
	AUTO_EVENT_LIST struct event_list present = { 0 };
	AUTO_CLOSE const int set_event =
		openat(instance->directory, "set_event", O_WRONLY | O_APPEND | O_CLOEXEC);

	if (set_event < 0 || !kernel_file_read(instance->directory, "set_event", &present.text))
		return fail_errno(error, "cannot read the events of the tracefs instance %s",
				  instance->name);
	for (size_t i = 0; i < count; i++)
		if (!list_event(&wanted.text, &events[i], error))
			return false;
	if (!sort_lines(&wanted) || !sort_lines(&present))
		return fail_memory(error);
	const char *refused = switch_events(set_event, &wanted, &present, true);

	if (refused) {
		explain_refusal(events, count, refused, error);
		switch_events(set_event, &wanted, &present, false);
		return false;
	}
	switch_events(set_event, &present, &wanted, false);
	return true;
}

/*
 * The kernel can take a task off its list only by emptying it, and then records the whole system
 * until the next write. So the list only grows, and a second one names the tasks that have left.
 */
#define FOLLOWED "set_event_pid"
#define EXCEPTED "set_event_notrace_pid"

/* The lists below are buffers of uint32_t, sorted. */
static size_t tid_count(const struct buffer *list)
{
	return list->size / sizeof(uint32_t);
}

static uint32_t tid_at(const struct buffer *list, size_t index)
{
	return ((const uint32_t *)(const void *)list->data)[index];
}

/* The kernel lists them in order. */
static bool read_tids(const struct kernel_instance *instance, const char *file, struct buffer *list)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!kernel_file_read(instance->directory, file, &text))
		return false;
	for (char *next = text.data, *end;; next = end) {
		const uint32_t tid = (uint32_t)strtoul(next, &end, 10);

		if (end == next)
			return !list->failed;
		if (tid != NO_TASK)
			buffer_append(list, &tid, sizeof(tid));
	}
}

/* As lines, those of `list` that are not in `except`. */
static bool print_tids(struct buffer *text, const struct buffer *list, const struct buffer *except)
{
	for (size_t i = 0; i < tid_count(list); i++) {
		const uint32_t tid = tid_at(list, i);

		if (!except->size || !bsearch(&tid, except->data, tid_count(except), sizeof(tid),
					      kernel_compare_ids))
			buffer_printf(text, "%" PRIu32 "\n", tid);
	}
	return buffer_reserve(text, 1);
}

/* To the kernel, a list without a number means every task. */
static bool follow_nobody(const struct kernel_instance *instance, uint64_t pid_max)
{
	char text[24];

	snprintf(text, sizeof(text), "%u", NO_TASK);
	if (kernel_file_write(instance->directory, FOLLOWED, O_APPEND, text))
		return true;
	/* Before Linux 5.16 it has to be under pid_max. */
	snprintf(text, sizeof(text), "%" PRIu64, pid_max - 1);
	return kernel_file_write(instance->directory, FOLLOWED, O_APPEND, text);
}

/* Each write waits for every CPU, which takes tens of milliseconds, so none is made in vain. */
static bool follow(const struct kernel_instance *instance, const uint32_t *tids, size_t count,
		   bool only)
{
	const uint64_t stated = kernel_file_number(AT_FDCWD, "/proc/sys/kernel/pid_max");
	const uint64_t pid_max = stated ? stated : NO_TASK;
	AUTO_BUFFER struct buffer wanted = { 0 }, followed = { 0 }, excepted = { 0 };
	AUTO_BUFFER struct buffer added = { 0 }, left = { 0 }, left_before = { 0 };

	for (size_t i = 0; i < count; i++)
		if (tids[i] < pid_max)
			buffer_append(&wanted, &tids[i], sizeof(*tids));
	if (!buffer_reserve(&wanted, 1))
		return false;
	qsort(wanted.data, tid_count(&wanted), sizeof(*tids), kernel_compare_ids);
	if (!read_tids(instance, FOLLOWED, &followed) ||
	    !read_tids(instance, EXCEPTED, &excepted) || !print_tids(&added, &wanted, &followed) ||
	    !print_tids(&left, only ? &followed : &excepted, &wanted) ||
	    !print_tids(&left_before, &excepted, &(struct buffer){ 0 }))
		return false;
	if (added.size && !kernel_file_write(instance->directory, FOLLOWED, O_APPEND, added.data))
		return false;
	if (!added.size && !followed.size && !follow_nobody(instance, pid_max))
		return false;
	return strcmp(left.data, left_before.data) == 0 ||
	       kernel_file_write(instance->directory, EXCEPTED, O_TRUNC, left.data);
}

static bool refuse_tasks(const struct kernel_instance *instance, struct error *error)
{
	return fail_errno(error, "cannot set the tasks of the tracefs instance %s", instance->name);
}

bool kernel_instance_set_tasks(struct kernel_instance *instance, const uint32_t *tids, size_t count,
			       bool descendants, struct error *error)
{
	if (!kernel_instance_write(instance, "options/event-fork", tids && descendants ? "1" : "0",
				   error))
		return false;
	if (!tids)
		return kernel_instance_write(instance, EXCEPTED, "", error) &&
		       kernel_instance_write(instance, FOLLOWED, "", error);
	return follow(instance, tids, count, true) || refuse_tasks(instance, error);
}

bool kernel_instance_add_tasks(struct kernel_instance *instance, const uint32_t *tids, size_t count,
			       struct error *error)
{
	return !count || follow(instance, tids, count, false) || refuse_tasks(instance, error);
}
