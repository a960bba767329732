#include "daemon/selection/publish.h"

#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/os.h"
#include "base/rundir.h"
#include "base/util.h"
#include "shm/state.h"

/* An item's body is `head`, and then `rest`. */
static void put_item(struct buffer *state, enum state_tag tag, const void *head, size_t head_size,
		     const void *rest, size_t rest_size)
{
	const struct state_item item = { tag, (uint32_t)(head_size + rest_size) };
	const uint64_t padding = 0;

	buffer_append(state, &item, sizeof(item));
	buffer_append(state, head, head_size);
	buffer_append(state, rest, rest_size);
	buffer_append(state, &padding, round_up(item.size, 8) - item.size);
}

static void put_text(struct buffer *state, enum state_tag tag, const char *text)
{
	put_item(state, tag, text, strlen(text) + 1, NULL, 0);
}

static void put_rule(struct buffer *state, const struct rule *rule)
{
	const char *events = rule_events(rule);

	put_item(state, STATE_RULE, &(struct state_rule){ .levels = rule_levels(rule) },
		 sizeof(struct state_rule), events, strlen(events) + 1);
	for (size_t i = 0; !rule->domain && i < rule->exclusion_count; i++)
		put_text(state, STATE_EXCLUSION, rule->exclusions[i]);
	if (rule->program.size)
		put_item(state, STATE_FILTER, rule->program.data, rule->program.size, NULL, 0);
}

static void put_channel(struct buffer *state, const struct channel *channel)
{
	const struct state_channel body = { .id = channel->config.id,
					    .geometry = channel->config.geometry,
					    .cpus = channel->config.cpus,
					    .flags = channel->config.flags,
					    .blocking_timeout_us =
						    channel->config.blocking_timeout_us };

	put_item(state, STATE_CHANNEL, &body, sizeof(body), NULL, 0);
	for (size_t i = 0; i < channel->context_count; i++)
		put_text(state, STATE_CONTEXT, channel->contexts[i]);
	LIST_FOR_EACH(rule, channel->rules)
		if (rule->enabled && channel->enabled)
			put_rule(state, rule);
}

static void put_session(struct buffer *state, const struct session *session)
{
	const struct state_session body = { .id = session->id,
					    .active = session->active,
					    .statedump = session->statedump };

	put_item(state, STATE_SESSION, &body, sizeof(body), NULL, 0);
	for (uint32_t i = 0; i < TRACK_ATTRIBUTES; i++) {
		const struct tracker *tracker = &session->selection.trackers[i];

		if (tracker->limited)
			put_item(state, STATE_TRACK, &(struct state_track){ .attribute = i },
				 sizeof(struct state_track), tracker->values,
				 tracker->count * sizeof(*tracker->values));
	}
	FOR_EACH_CHANNEL_OF(channel, &session->selection, false)
		put_channel(state, channel);
}

bool publish_state(struct daemon *daemon, struct error *error)
{
	const struct state_header header = { { SHM_KIND_STATE, SHM_VERSION }, os_unique_id() };
	AUTO_BUFFER struct buffer state = { 0 };

	buffer_append(&state, &header, sizeof(header));
	/* An event that fires a trigger must be in the other sessions by then. */
	for (int hidden = false; hidden <= true; hidden++)
		LIST_FOR_EACH(session, daemon->sessions)
			if (session->hidden == hidden)
				put_session(&state, session);
	if (state.failed)
		return fail_memory(error);
	if (state.size > STATE_MAX_SIZE)
		return fail(error, "usage", "all sessions' rules together may take %d MiB",
			    STATE_MAX_SIZE >> 20);
	if (!os_replace_file(daemon->rundir, RUNDIR_STATE, state.data, state.size, 0644))
		return fail_errno(error, "cannot publish the sessions in %s", daemon->rundir_path);
	LIST_FOR_EACH(session, daemon->sessions)
		if (session->active && !session->hidden)
			diagnosis_watch(&session->diagnosis);
	domain_provider.published(daemon);
	return true;
}
