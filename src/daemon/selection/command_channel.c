/* Making, finding, enabling and disabling channels. */
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "base/os.h"
#include "base/util.h"
#include "daemon/commands.h"
#include "daemon/diagnosis/survey.h"
#include "daemon/selection/settings.h"

#define DEFAULT_CHANNEL "channel0"

/* Where the bulk of a channel's buffers is. Null if the kernel holds it, as it does for a drain. */
static const char *home_of_buffers(const struct request *request,
				   const struct channel_config *config)
{
	const struct session *session = request->session;

	if (config->flags & CHANNEL_KERNEL && !config->geometry.overwrite &&
	    (session->output || session->hidden))
		return NULL;
	return session->shm_path ?: request->daemon->rundir_path;
}

/* A user who corrects a refused rule should not be left with two sets of buffers. */
static struct channel *revive_channel(struct selection *selection, const char *name)
{
	struct channel **link = &selection->withdrawn;

	while (*link && strcmp((*link)->config.name, name) != 0)
		link = &(*link)->next;
	if (!*link || selection->channel_count == MAX_CHANNELS)
		return NULL;

	struct channel *channel = TAKE(*link, (*link)->next);
	channel->next = NULL;
	LIST_APPEND(selection->channels, channel);
	selection->channel_count++;
	return channel;
}

/* Applications need not hear of a channel until it has a rule. */
static struct channel *add_channel(struct request *request, const char *name,
				   struct settings settings, struct error *error)
{
	struct session *session = request->session;
	struct channel_config *config = &settings.config;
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
	    !budget_fit(home_of_buffers(request, config), settings.wishes, config,
			request->warnings, error))
		return NULL;
	config->id = os_unique_id();
	snprintf(config->name, sizeof(config->name), "%s", name);
	UNLOCKED(request->daemon, added = recorder_add_channel(session->recorder, config, error));
	if (!added)
		return NULL;
	if (session->selection.contexts_for_all[request_is_kernel(request)])
		warn_user(request->warnings,
			  "Channel %s does not have the contexts that were added before it was "
			  "made; add them again if you want them.",
			  name);
	channel->config = *config;
	channel->syscall_buffers = settings.syscall_buffers;
	channel->enabled = true;
	LIST_APPEND(session->selection.channels, channel);
	session->selection.channel_count++;
	return TAKE(channel, NULL);
}

/* Succeeds with no channel if the one that is meant does not exist. */
static bool find_channel(const struct request *request, const char **name, struct channel **channel,
			 struct error *error)
{
	const struct selection *selection = &request->session->selection;
	const bool kernel = request_is_kernel(request);
	const struct domain *domain;
	size_t count = 0;

	*name = NULL;
	if (!request_text(request, "channel", name, error) ||
	    !request_domain(request, &domain, error))
		return false;
	if (domain && *name && strcmp(*name, domain->channel) != 0)
		warn_user(request->warnings,
			  "The %s domain always uses the channel %s, and not '%.300s'.",
			  domain->name, domain->channel, *name);
	if (domain)
		*name = domain->channel;
	*channel = selection_channel(selection, kernel, *name ?: DEFAULT_CHANNEL);
	if (*channel || *name)
		return true;
	FOR_EACH_CHANNEL_OF(other, selection, kernel)
		if (!channel_domain(other) && !count++)
			*channel = other;
	return count <= 1 || fail(error, "need-channel",
				  "session %s has several channels; choose one with --channel",
				  request->session->name);
}

struct channel *request_channel(struct request *request, struct error *error)
{
	struct session *session = request->session;
	const bool kernel = request_is_kernel(request);
	struct channel *channel;
	const char *name;

	if (!find_channel(request, &name, &channel, error))
		return NULL;
	if (channel)
		return channel;
	if (name && channel_seek(session->selection.channels, kernel) &&
	    (kernel || !domain_of_channel(name)))
		warn_user(request->warnings,
			  "Session %s had no channel named '%s', so one was made with the default "
			  "settings.",
			  session->name, name);
	if (kernel)
		channel = revive_channel(&session->selection, name ?: DEFAULT_CHANNEL);
	return channel
		       ?: add_channel(request, name ?: DEFAULT_CHANNEL, settings_default(request),
				      error);
}

struct channel *request_existing_channel(struct request *request, struct error *error)
{
	const struct selection *selection = &request->session->selection;
	const bool kernel = request_is_kernel(request);
	struct nearest nearest = { 0 };
	struct channel *channel;

	if (!find_channel(request, &nearest.word, &channel, error))
		return NULL;
	if (channel)
		return channel;
	if (!nearest.word) {
		fail(error, "need-channel", "session %s has no channel%s", request->session->name,
		     kernel		   ? " for kernel events"
		     : selection->channels ? " for user-space events"
					   : "");
		return NULL;
	}
	if (selection_channel(selection, !kernel, nearest.word)) {
		fail(error, "no-channel", "channel %s of session %s is for %s", nearest.word,
		     request->session->name,
		     kernel ? "user space; use --userspace" : "the kernel; use --kernel");
		return NULL;
	}
	FOR_EACH_CHANNEL_OF(other, selection, kernel)
		nearest_consider(&nearest, other->config.name);
	fail(error, "no-channel", "session %s has no channel named '%.300s'%s%s%s",
	     request->session->name, nearest.word, nearest.name ? "; did you mean '" : "",
	     nearest.name ?: "", nearest.name ? "'?" : "");
	return NULL;
}

static bool set_enabled(struct request *request, struct channel *channel, bool enabled,
			struct error *error)
{
	const bool before = TAKE(channel->enabled, enabled);

	if (request_publish(request, error))
		return true;
	channel->enabled = before;
	return false;
}

/*
 * Only the kernel knows how much of a system call's buffer it records. Unless it is asked at once,
 * its refusal would fall on each later command of the session.
 */
static bool add_checked_channel(struct request *request, const char *name, struct settings settings,
				struct error *error)
{
	struct selection *selection = &request->session->selection;
	struct channel *channel = add_channel(request, name, settings, error);

	if (!channel)
		return false;
	if (!channel->syscall_buffers || request_publish(request, error))
		return true;
	channel->syscall_buffers = 0;
	selection_truncate(selection, selection->channel_count - 1);
	return false;
}

bool command_enable_channel(struct request *request, struct error *error)
{
	struct settings settings;
	const char *name;

	if (!request_required_text(request, "channel", &name, error) ||
	    !settings_from_request(request, &settings, error) ||
	    !request_answer(request, "channel", json_string(name), error))
		return false;

	struct channel *channel =
		selection_channel(&request->session->selection, request_is_kernel(request), name);
	if (!channel)
		return add_checked_channel(request, name, settings, error);
	if (channel->enabled || settings_given(request))
		return fail(error, "channel-exists",
			    "session %s already has a channel named '%s'%s", request->session->name,
			    name,
			    channel->enabled ? ""
					     : ", whose settings cannot change; leave them out to "
					       "enable it again");
	survey_before_widening(request->daemon, request->session);
	return set_enabled(request, channel, true, error);
}

bool command_disable_channel(struct request *request, struct error *error)
{
	struct channel *channel;
	const char *name;

	if (!request_required_text(request, "channel", &name, error) ||
	    !(channel = request_existing_channel(request, error)) ||
	    !request_answer(request, "channel", json_string(name), error))
		return false;
	survey_before_narrowing(request->daemon, request->session);
	return set_enabled(request, channel, false, error);
}
