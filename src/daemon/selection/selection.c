#include "daemon/selection/selection.h"

#include <string.h>

#include "base/util.h"

const char *const track_attribute_names[TRACK_ATTRIBUTES] = {
	[TRACK_VPID] = "vpid",
	[TRACK_VUID] = "vuid",
	[TRACK_VGID] = "vgid",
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

struct channel *selection_channel(const struct selection *selection, const char *name)
{
	LIST_FOR_EACH(channel, selection->channels)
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
		for (size_t i = 0; i < channel->context_count; i++)
			free(channel->contexts[i]);
		free(channel);
		selection->channel_count--;
	}
}

void selection_free(struct selection *selection)
{
	selection_truncate(selection, 0);
	for (int i = 0; i < TRACK_ATTRIBUTES; i++)
		free(selection->trackers[i].values);
}
