#include "daemon/selection/selection.h"

#include <string.h>

#include "base/util.h"

struct channel *selection_channel(const struct selection *selection, const char *name)
{
	LIST_FOR_EACH(channel, selection->channels)
		if (!strcmp(channel->config.name, name))
			return channel;
	return NULL;
}

void selection_free(struct selection *selection)
{
	while (selection->channels) {
		struct channel *channel = TAKE(selection->channels, selection->channels->next);

		while (channel->rules)
			free(TAKE(channel->rules, channel->rules->next));
		free(channel);
	}
}
