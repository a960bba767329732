/* Adding contexts to channels. */
#include <string.h>

#include "base/util.h"
#include "daemon/commands.h"
#include "kernel/feed.h"

static bool check_names(const json_t *names, bool kernel, struct error *error)
{
	if (!json_array_size(names))
		return fail(error, "usage", "'contexts' must be a list of names");
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));

		if (!name)
			return fail(error, "usage", "'contexts' must be a list of names");
		if (!(kernel ? kernel_check_context : context_check)(name, error))
			return false;
	}
	return true;
}

static bool add_context(struct channel *channel, const char *name, struct error *error)
{
	for (size_t i = 0; i < channel->context_count; i++)
		if (!strcmp(channel->contexts[i], name))
			return true;
	if (channel->context_count == MAX_CONTEXTS)
		return fail(error, "usage", "a channel has at most %d contexts", MAX_CONTEXTS);
	channel->contexts[channel->context_count] = strdup(name);
	if (!channel->contexts[channel->context_count])
		return fail_memory(error);
	channel->context_count++;
	return true;
}

static bool add_contexts(struct request *request, const struct channel *only, const json_t *names,
			 struct error *error)
{
	AUTO_JSON json_t *channels = json_array();
	bool changed = false;

	FOR_EACH_CHANNEL_OF(channel, &request->session->selection, request_is_kernel(request)) {
		const size_t before = channel->context_count;

		if (only && channel != only)
			continue;
		for (size_t i = 0; i < json_array_size(names); i++)
			if (!add_context(channel, json_string_value(json_array_get(names, i)),
					 error))
				return false;
		if (json_array_append_new(channels, json_string(channel->config.name)))
			return fail_memory(error);
		changed |= channel->context_count != before;
	}
	if (!changed)
		return fail(error, "context-exists", "the context %s is already recorded",
			    json_string_value(json_array_get(names, 0)));
	return request_answer(request, "channels", json_incref(channels), error) &&
	       request_publish(request, error);
}

bool command_add_context(struct request *request, struct error *error)
{
	const json_t *names = json_object_get(request->arguments, "contexts");
	struct selection *selection = &request->session->selection;
	const size_t channel_count = selection->channel_count;
	const bool kernel = request_is_kernel(request);
	size_t counts[MAX_CHANNELS] = { 0 }, index = 0;
	const struct channel *only = NULL;
	const struct domain *domain;
	const char *named = NULL;

	/* As in LTTng, a domain only tells which channel to make if there is none. */
	if (!check_names(names, kernel, error) || !request_domain(request, &domain, error) ||
	    !request_text(request, "channel", &named, error) ||
	    (named && !(only = request_existing_channel(request, error))) ||
	    (!channel_seek(selection->channels, kernel) && !request_channel(request, error)))
		return false;
	LIST_FOR_EACH(channel, selection->channels)
		counts[index++] = channel->context_count;
	if (add_contexts(request, only, names, error)) {
		selection->contexts_for_all[kernel] |= !named;
		return true;
	}
	index = 0;
	LIST_FOR_EACH(channel, selection->channels) {
		while (channel->context_count > counts[index])
			free(channel->contexts[--channel->context_count]);
		index++;
	}
	selection_truncate(selection, channel_count);
	return false;
}
