#include "daemon/selection/publish.h"

#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "shm/state.h"

/* `text` follows the body, unless it is null. */
static void put_item(struct buffer *state, enum state_tag tag, const void *body, size_t size,
		     const char *text)
{
	const size_t text_size = text ? strlen(text) + 1 : 0;
	const struct state_item item = { tag, (uint32_t)(size + text_size) };
	const uint64_t padding = 0;

	buffer_append(state, &item, sizeof(item));
	buffer_append(state, body, size);
	buffer_append(state, text, text_size);
	buffer_append(state, &padding, round_up(item.size, 8) - item.size);
}

static void put_channel(struct buffer *state, const struct channel *channel)
{
	const struct state_channel body = { .id = channel->config.id,
					    .geometry = channel->config.geometry,
					    .cpus = channel->config.cpus,
					    .flags = channel->config.flags,
					    .blocking_timeout_us =
						    channel->config.blocking_timeout_us };

	put_item(state, STATE_CHANNEL, &body, sizeof(body), NULL);
	for (size_t i = 0; i < channel->context_count; i++)
		put_item(state, STATE_CONTEXT, NULL, 0, channel->contexts[i]->field.name);
	LIST_FOR_EACH(rule, channel->rules)
		if (rule->enabled && channel->enabled)
			put_item(state, STATE_RULE, &(struct state_rule){ .levels = UINT32_MAX },
				 sizeof(struct state_rule), rule->pattern);
}

bool publish_state(const struct daemon *daemon, struct error *error)
{
	const struct state_header header = { { SHM_KIND_STATE, SHM_VERSION }, os_unique_id() };
	AUTO_BUFFER struct buffer state = { 0 };

	buffer_append(&state, &header, sizeof(header));
	LIST_FOR_EACH(session, daemon->sessions) {
		const struct state_session body = { .id = session->id,
						    .active = session->active,
						    .statedump = session->statedump };

		put_item(&state, STATE_SESSION, &body, sizeof(body), NULL);
		LIST_FOR_EACH(channel, session->selection.channels)
			put_channel(&state, channel);
	}
	if (state.failed)
		return fail_memory(error);
	if (state.size > STATE_MAX_SIZE)
		return fail(error, "usage", "all sessions' rules together may take %d MiB",
			    STATE_MAX_SIZE >> 20);
	return os_replace_file(daemon->rundir, RUNDIR_STATE, state.data, state.size, 0644) ||
	       fail_errno(error, "cannot publish the sessions in %s", daemon->rundir_path);
}
