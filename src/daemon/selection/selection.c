#include "daemon/selection/selection.h"

#include <string.h>

#include "base/util.h"

const char *const track_attribute_names[TRACK_ATTRIBUTES] = {
	[TRACK_VPID] = "vpid",
	[TRACK_VUID] = "vuid",
	[TRACK_VGID] = "vgid",
};

const char *const kernel_attribute_names[KERNEL_ATTRIBUTES] = {
	[KERNEL_PID] = "pid",	[KERNEL_VPID] = "vpid", [KERNEL_UID] = "uid",
	[KERNEL_VUID] = "vuid", [KERNEL_GID] = "gid",	[KERNEL_VGID] = "vgid",
};

int tracker_compare_values(const void *a, const void *b)
{
	const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

bool tracker_accepts(const struct tracker *tracker, uint32_t value)
{
	return !tracker->limited ||
	       (tracker->count && bsearch(&value, tracker->values, tracker->count, sizeof(value),
					  tracker_compare_values));
}

struct channel *channel_seek(struct channel *channel, bool kernel)
{
	while (channel && channel_of_kernel(channel) != kernel)
		channel = channel->next;
	return channel;
}

struct channel *selection_channel(const struct selection *selection, bool kernel, const char *name)
{
	FOR_EACH_CHANNEL_OF(channel, selection, kernel)
		if (!strcmp(channel->config.name, name))
			return channel;
	return NULL;
}

void selection_truncate(struct selection *selection, size_t count)
{
	struct channel **link = &selection->channels;

	for (size_t i = 0; i < count && *link; i++)
		link = &(*link)->next;
	while (*link) {
		struct channel *channel = TAKE(*link, (*link)->next);

		while (channel->rules)
			rule_free(TAKE(channel->rules, channel->rules->next));
		while (channel->context_count)
			free(channel->contexts[--channel->context_count]);
		if (channel_of_kernel(channel))
			channel->next = TAKE(selection->withdrawn, channel);
		else
			free(channel);
		selection->channel_count--;
	}
}

void selection_free(struct selection *selection)
{
	selection_truncate(selection, 0);
	while (selection->withdrawn)
		free(TAKE(selection->withdrawn, selection->withdrawn->next));
	for (int i = 0; i < TRACK_ATTRIBUTES; i++)
		free(selection->trackers[i].values);
	for (int i = 0; i < KERNEL_ATTRIBUTES; i++)
		free(selection->kernel_trackers[i].values);
}
