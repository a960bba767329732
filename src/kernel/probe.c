#include "kernel/probe.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/util.h"
#include "kernel/instance.h"
#include "kernel/probe_place.h"

/* Where a function finds its return address, at its first instruction. */
#ifdef __x86_64__
#define RETURN_ADDRESS "$stack0"
#else
#define RETURN_ADDRESS "%x30"
#endif

/* The number is how many calls may be under way at once: the most that the kernel allows. */
#define RETURN_PROBE "r4096"

/* In error_log. */
#define NO_SUCH_KIND "No matching dynamic event type"

enum {
	GROUP_SIZE = KERNEL_OWNER_SIZE + 17,
};

struct kernel_probes {
	struct kernel_probes *next;
	char group[GROUP_SIZE];
};

static pthread_mutex_t sets_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel_probes *sets;

static bool has_file(const char *name)
{
	AUTO_CLOSE const int fd = kernel_tracefs_open(name, O_PATH);

	return fd >= 0;
}

/* The file is shared with every other tool, and opening it to truncate would remove their probes.
 */
static bool send_command(const struct buffer *line)
{
	if (line->failed) {
		errno = ENOMEM;
		return false;
	}
	AUTO_CLOSE const int fd = kernel_tracefs_open("dynamic_events", O_WRONLY | O_APPEND);

	return fd >= 0 && write(fd, line->data, line->size) >= 0;
}

static void remove_event(const char *group, const char *event)
{
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_printf(&line, "-:%s/%s\n", group, event);
	send_command(&line);
}

/* The kernel logs "...: error: REASON" and, on the next line, the command. */
static bool fail_with_reason(const struct kernel_probe_event *event, const char *place,
			     struct error *error)
{
	const int cause = errno;
	AUTO_BUFFER struct buffer log = { 0 };
	char name[GROUP_SIZE + sizeof(event->event) + 2];
	const char *reason = strerror(cause), *latest = NULL;

	snprintf(name, sizeof(name), "%s/%s ", event->system, event->event);
	if (kernel_tracefs_read("error_log", &log))
		for (char *rest = log.data, *line; (line = strsep(&rest, "\n"));) {
			if (latest && strstr(line, name))
				reason = latest + strlen("error: ");
			latest = strstr(line, "error: ");
		}
	if (cause == EPERM || cause == EACCES)
		return fail(
			error, "permission",
			"the kernel refuses a probe at %s: %s (a locked-down kernel allows none)",
			place, reason);
	return fail(error, "usage", "the kernel refuses a probe at %s: %s", place, reason);
}

static bool is_defined(const struct kernel_probe_event *event)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "events/%s/%s", event->system, event->event);
	return has_file(folder);
}

/* Each of the places adds to the same event. */
static bool define(const struct kernel_probe_event *event, const char *kind, const char *places,
		   const char *arguments, const char *description, struct error *error)
{
	if (is_defined(event))
		return true;
	for (const char *end; (end = strchr(places, '\n')); places = end + 1) {
		AUTO_BUFFER struct buffer line = { 0 };

		buffer_printf(&line, "%s:%s/%s %.*s %s\n", kind, event->system, event->event,
			      (int)(end - places), places, arguments);
		if (!send_command(&line)) {
			fail_with_reason(event, description, error);
			remove_event(event->system, event->event);
			return false;
		}
	}
	return true;
}

static bool check_name(const char *name, struct error *error)
{
	const size_t limit = KERNEL_PROBE_NAME_SIZE - sizeof("_return");

	if (!name || !*name || strlen(name) > limit)
		return fail(error, "usage", "a probe needs an event name of 1 to %zu bytes", limit);
	for (; *name; name++)
		if (*name == '*' || iscntrl((unsigned char)*name))
			return fail(error, "usage",
				    "a probe's event name has no '*' and no control characters");
	return true;
}

static bool check_words(const struct kernel_rule *rule, struct error *error)
{
	return check_name(rule->pattern, error) &&
	       (rule->location || fail(error, "usage", "a probe needs a location"));
}

static bool find_places(const struct kernel_rule *rule, struct kernel_places *places,
			struct error *error)
{
	const bool user = rule->type == KERNEL_USERSPACE_PROBE;

	if (!kernel_tracefs_path(error))
		return false;
	if (!has_file(user ? "uprobe_events" : "kprobe_events"))
		return fail(error, "unsupported", "this kernel has no %s: it was built without %s",
			    user ? "uprobes" : "kprobes",
			    user ? "CONFIG_UPROBE_EVENTS" : "CONFIG_KPROBE_EVENTS");
	if (user)
		return kernel_places_in_file(rule->location, places, error);
	return kernel_places_in_kernel(rule->location, rule->type == KERNEL_FUNCTION, places,
				       error);
}

bool kernel_probe_check(const struct kernel_rule *rule, struct error *error)
{
	AUTO_PLACES struct kernel_places places = KERNEL_NO_PLACES;

	return check_words(rule, error) && find_places(rule, &places, error);
}

static void describe(const struct kernel_probes *probes, const struct kernel_rule *rule,
		     const char *kind, const char *suffix, struct kernel_probe_event *event)
{
	*event = (struct kernel_probe_event){ .system = probes->group };
	snprintf(event->event, sizeof(event->event), "%s_%016" PRIx64 "_%016" PRIx64, kind,
		 hash_bytes(rule->pattern, strlen(rule->pattern)),
		 hash_bytes(rule->location, strlen(rule->location)));
	snprintf(event->name, sizeof(event->name), "%s%s", rule->pattern, suffix);
}

int kernel_probes_add(struct kernel_probes *probes, const struct kernel_rule *rule,
		      struct kernel_probe_event events[KERNEL_PROBE_EVENTS_MAX],
		      struct error *error)
{
	AUTO_PLACES struct kernel_places places = KERNEL_NO_PLACES;
	const int count = rule->type == KERNEL_FUNCTION ? 2 : 1;

	if (!check_words(rule, error))
		return -1;
	if (rule->type == KERNEL_FUNCTION) {
		describe(probes, rule, "entry", "_entry", &events[0]);
		describe(probes, rule, "return", "_return", &events[1]);
	} else {
		describe(probes, rule, rule->type == KERNEL_PROBE ? "probe" : "user", "", events);
	}
	/* A probe that exists goes on, though its file may be gone by now. */
	if (is_defined(&events[0]) && is_defined(&events[count - 1]))
		return count;
	if (!find_places(rule, &places, error))
		return -1;
	/*
	 * The return probe replaces the return address that the entry probe reads. The kernel runs
	 * the newest probe at a place first.
	 */
	if (count == 2 &&
	    !define(&events[1], RETURN_PROBE, places.words.data, "", rule->location, error))
		return -1;
	if (!define(&events[0], "p", places.words.data,
		    count == 2 ? "parent_ip=" RETURN_ADDRESS : "", rule->location, error))
		return -1;
	return count;
}

bool kernel_probes_add_paths(struct kernel_probes *probes, const char *source, const char *fetches,
			     struct kernel_probe_event *twin, struct error *error)
{
	/* Only trying tells, and each refusal pushes another tool's message out of error_log. */
	static atomic_bool lacking;
	char place[sizeof(twin->event) + sizeof("syscalls.\n")];
	AUTO_BUFFER struct buffer pids = { 0 };

	if (atomic_load(&lacking))
		return fail(error, "unsupported", "this kernel has no event probes");
	/* An event probe hangs on the top level's event, and sees only the tasks that pass there.
	 */
	kernel_tracefs_read("set_event_pid", &pids);
	kernel_tracefs_read("set_event_notrace_pid", &pids);
	if (pids.size)
		return fail(error, "unsupported", "another tool filters the top level's events");
	*twin = (struct kernel_probe_event){ .system = probes->group };
	snprintf(twin->event, sizeof(twin->event), "%s", source);
	snprintf(place, sizeof(place), "syscalls.%s\n", twin->event);
	if (define(twin, "e", place, fetches, source, error))
		return true;
	if (strstr(error->message, NO_SUCH_KIND))
		atomic_store(&lacking, true);
	return false;
}

static void remove_where(bool (*doomed)(const char *group, const char *context),
			 const char *context)
{
	AUTO_BUFFER struct buffer list = { 0 };

	if (!kernel_tracefs_read("dynamic_events", &list))
		return;
	for (char *rest = list.data, *line; (line = strsep(&rest, "\n"));) {
		char group[64], event[64];

		if (sscanf(line, "%*[^:]:%63[^/ ]/%63s", group, event) == 2 &&
		    doomed(group, context))
			remove_event(group, event);
	}
}

static bool is_group(const char *group, const char *wanted)
{
	return strcmp(group, wanted) == 0;
}

static bool is_left_over(const char *group, const char *owner)
{
	LIST_FOR_EACH(set, sets)
		if (is_group(group, set->group))
			return false;
	return strncmp(group, owner, strlen(owner)) == 0 && group[strlen(owner)] == '_';
}

void kernel_probes_sweep(const char *rundir)
{
	char owner[KERNEL_OWNER_SIZE];

	kernel_owner_name(rundir, owner);
	pthread_mutex_lock(&sets_lock);
	remove_where(is_left_over, owner);
	pthread_mutex_unlock(&sets_lock);
}

struct kernel_probes *kernel_probes_open(const char *rundir, uint64_t channel, struct error *error)
{
	struct kernel_probes *probes = calloc(1, sizeof(*probes));
	char owner[KERNEL_OWNER_SIZE];

	if (!probes) {
		fail_memory(error);
		return NULL;
	}
	kernel_owner_name(rundir, owner);
	snprintf(probes->group, sizeof(probes->group), "%s_%" PRIx64, owner, channel);
	pthread_mutex_lock(&sets_lock);
	LIST_APPEND(sets, probes);
	pthread_mutex_unlock(&sets_lock);
	return probes;
}

void kernel_probes_close(struct kernel_probes *probes)
{
	if (!probes)
		return;
	remove_where(is_group, probes->group);
	pthread_mutex_lock(&sets_lock);
	struct kernel_probes **link = &sets;

	while (*link != probes)
		link = &(*link)->next;
	*link = probes->next;
	pthread_mutex_unlock(&sets_lock);
	free(probes);
}
