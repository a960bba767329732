/* Channels and their contexts. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/commands.h"
#include "daemon/selection/budget.h"
#include "shm/ring.h"

#define DEFAULT_CHANNEL "channel0"
#define MAX_TIMER_US (UINT64_C(365) * 24 * 3600 * 1000000)

static uint64_t next_power_of_two(uint64_t value)
{
	uint64_t power = 1;

	while (power < value)
		power *= 2;
	return power;
}

static bool read_size(struct request *request, const char *key, const char *what, uint64_t least,
		      struct wish *wish, struct error *error)
{
	uint64_t given = UINT64_MAX;

	if (!request_number(request, key, &given, error))
		return false;
	if (given == UINT64_MAX)
		return true;
	if (!given)
		return fail(error, "usage", "the %s cannot be zero", what);
	*wish = (struct wish){ next_power_of_two(LARGER(given, least)), true };
	if (wish->value != given)
		warn_user(request->warnings,
			  "The %s is rounded up from %" PRIu64 " to %" PRIu64
			  ", since it must be a power of two and at least %" PRIu64 ".",
			  what, given, wish->value, least);
	return true;
}

static struct channel *add_channel(struct request *request, const char *name,
				   struct channel_config config, struct buffer_wishes wishes,
				   struct error *error)
{
	struct session *session = request->session;
	AUTO_FREE struct channel *channel = calloc(1, sizeof(*channel));
	bool added;

	if (!channel) {
		fail_memory(error);
		return NULL;
	}
	if (session->selection.channel_count == MAX_CHANNELS) {
		fail(error, "usage", "a session has at most %d channels", MAX_CHANNELS);
		return NULL;
	}
	if (!check_name("channel", name, MAX_CHANNEL_NAME, "/,", error) ||
	    !budget_fit(request->daemon->rundir_path, wishes, &config, request->warnings, error))
		return NULL;
	config.id = os_unique_id();
	snprintf(config.name, sizeof(config.name), "%s", name);
	UNLOCKED(request->daemon, added = recorder_add_channel(session->recorder, &config, error));
	if (!added)
		return NULL;
	channel->config = config;
	channel->enabled = true;
	LIST_APPEND(session->selection.channels, channel);
	session->selection.channel_count++;
	return TAKE(channel, NULL);
}

struct channel *request_channel(struct request *request, struct error *error)
{
	struct session *session = request->session;
	const char *name = NULL;

	if (!request_text(request, "channel", &name, error))
		return NULL;

	struct channel *channel =
		selection_channel(&session->selection, name ? name : DEFAULT_CHANNEL);
	if (channel)
		return channel;
	if (!name && session->selection.channel_count == 1)
		return session->selection.channels;
	if (!name && session->selection.channels) {
		fail(error, "need-channel",
		     "session %s has several channels; choose one with --channel", session->name);
		return NULL;
	}
	if (name && session->selection.channels)
		warn_user(request->warnings,
			  "Session %s had no channel named '%s', so one was made with the default "
			  "settings.",
			  session->name, name);
	return add_channel(request, name ? name : DEFAULT_CHANNEL,
			   (struct channel_config){ .geometry.overwrite = session->snapshot },
			   budget_defaults, error);
}

bool command_enable_channel(struct request *request, struct error *error)
{
	struct buffer_wishes wishes = budget_defaults;
	struct channel_config config = { 0 };
	bool overwrite = request->session->snapshot, shrink = false;
	const char *name;

	if (!request_required_text(request, "channel", &name, error) ||
	    !request_flag(request, "overwrite", &overwrite, error) ||
	    !request_flag(request, "shrink", &shrink, error) ||
	    !request_number(request, "switch_timer", &config.switch_timer_us, error) ||
	    !read_size(request, "subbuf_size", "sub-buffer size", RING_MIN_BLOCK, &wishes.size,
		       error) ||
	    !read_size(request, "num_subbuf", "number of sub-buffers", 2, &wishes.count, error))
		return false;
	if (config.switch_timer_us > MAX_TIMER_US)
		return fail(error, "usage", "a timer's period is at most a year");
	if (selection_channel(&request->session->selection, name))
		return fail(error, "channel-exists", "session %s already has a channel named '%s'",
			    request->session->name, name);
	if (shrink)
		wishes.size.firm = wishes.count.firm = false;
	config.geometry.overwrite = overwrite;
	return request_answer(request, "channel", json_string(name), error) &&
	       add_channel(request, name, config, wishes, error);
}

static bool refuse_context(const char *name, struct error *error)
{
	AUTO_BUFFER struct buffer known = { 0 };

	for (const struct context_type *type = context_types; type->field.name; type++)
		buffer_printf(&known, "%s%s", known.size ? ", " : "", type->field.name);
	return fail(error, "no-context", "there is no context '%s'; furrow has %s", name,
		    known.data ? known.data : "others");
}

static bool has_context(const struct channel *channel, const struct context_type *type)
{
	for (size_t i = 0; i < channel->context_count; i++)
		if (channel->contexts[i] == type)
			return true;
	return false;
}

/* Returns whether any was new. */
static bool add_contexts(struct channel *channel, const json_t *names)
{
	const size_t before = channel->context_count;

	for (size_t i = 0; i < json_array_size(names); i++) {
		const struct context_type *type =
			context_find(json_string_value(json_array_get(names, i)));

		if (!has_context(channel, type) && channel->context_count < MAX_CONTEXTS)
			channel->contexts[channel->context_count++] = type;
	}
	return channel->context_count != before;
}

bool command_add_context(struct request *request, struct error *error)
{
	const json_t *names = json_object_get(request->arguments, "contexts");
	struct session *session = request->session;
	AUTO_JSON json_t *channels = json_array();
	const struct channel *only = NULL;
	const char *named = NULL;
	bool changed = false;

	if (!json_array_size(names))
		return fail(error, "usage", "'contexts' must be a list of names");
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));

		if (!name)
			return fail(error, "usage", "'contexts' must be a list of names");
		if (!context_find(name))
			return refuse_context(name, error);
	}
	if (!request_text(request, "channel", &named, error))
		return false;
	if (named && !selection_channel(&session->selection, named))
		return fail(error, "no-channel", "session %s has no channel named '%s'",
			    session->name, named);
	if ((named || !session->selection.channels) && !(only = request_channel(request, error)))
		return false;

	LIST_FOR_EACH(channel, session->selection.channels)
		if (!only || channel == only) {
			changed |= add_contexts(channel, names);
			json_array_append_new(channels, json_string(channel->config.name));
		}
	if (!changed)
		return fail(error, "context-exists", "that context is already recorded");
	return request_answer(request, "channels", json_incref(channels), error) &&
	       request_publish(request, error);
}

bool command_disable_channel(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'disable-channel' is not built yet");
}
