/*
 * What a session records: channels, their rules and contexts, and which processes. Call with the
 * daemon's lock.
 */
#pragma once

#include "base/util.h"
#include "daemon/selection/rule.h"
#include "drain/channel.h"
#include "shm/context.h"

enum {
	MAX_CHANNELS = 64,
	MAX_RULES = 16384,
	MAX_TRACKED = 65536,
};

struct channel {
	struct channel *next;
	struct channel_config config;
	bool enabled;
	size_t context_count;
	char *contexts[MAX_CONTEXTS];
	struct rule *rules;
	size_t rule_count;
	uint64_t unrecorded; /* By processes that had no rings, and have ended. */
	/* These two are for the kernel's. */
	uint32_t syscall_buffers;
	bool had_events; /* Even if they have been cleared. */
};

static inline bool channel_of_kernel(const struct channel *channel)
{
	return channel->config.flags & CHANNEL_KERNEL;
}

/* Null for the kernel's channels, and for ordinary ones. */
static inline const struct domain *channel_domain(const struct channel *channel)
{
	return channel_of_kernel(channel) ? NULL : domain_of_channel(channel->config.name);
}

/* The first channel from this one on that is, or is not, the kernel's. */
struct channel *channel_seek(struct channel *channel, bool kernel);

#define FOR_EACH_CHANNEL_OF(item, selection, kernel) \
	for (struct channel *item = channel_seek((selection)->channels, kernel); item; \
	     item = channel_seek(item->next, kernel))

struct tracker {
	bool limited; /* To `values`, which are sorted; else all processes record. */
	size_t count;
	uint32_t *values;
};

/* Zeroed memory is that of a new session. */
struct selection {
	struct channel *channels;
	size_t channel_count;
	/* Kernel channels that were made for a refused request. The recorder keeps them, idle. */
	struct channel *withdrawn;
	/* Some were added to all the channels that there were then: of user space, of the kernel.
	 */
	bool contexts_for_all[2];
	struct tracker trackers[TRACK_ATTRIBUTES];
	struct tracker kernel_trackers[KERNEL_ATTRIBUTES];
	bool kernel_children; /* The descendants of tracked processes are tracked too. */
};

extern const char *const track_attribute_names[TRACK_ATTRIBUTES];
extern const char *const kernel_attribute_names[KERNEL_ATTRIBUTES];

bool tracker_accepts(const struct tracker *tracker, uint32_t value);
int tracker_compare_values(const void *a, const void *b);

/* The kernel's channels and the others have separate names. */
struct channel *selection_channel(const struct selection *selection, bool kernel, const char *name);

/* Takes away the channels past the first `count`. */
void selection_truncate(struct selection *selection, size_t count);
void selection_free(struct selection *selection);

struct request;

/*
 * The channel that a command means: its domain's, else the one it names, else the default one, else
 * the session's only one outside a domain. One that is missing is made with the default settings.
 * It is the kernel's if, and only if, the command is.
 */
struct channel *request_channel(struct request *request, struct error *error);

/* The same, but one that is missing is refused. */
struct channel *request_existing_channel(struct request *request, struct error *error);
