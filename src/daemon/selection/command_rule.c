/* Rules: which events a channel records. */
#include <string.h>

#include "base/util.h"
#include "daemon/commands.h"

static bool check_pattern(const char *pattern, struct error *error)
{
	if (!*pattern)
		return fail(error, "usage", "an event's name cannot be empty; '*' matches all");
	return strlen(pattern) <= MAX_EVENT_NAME ||
	       fail(error, "usage", "an event's name has at most %d bytes", MAX_EVENT_NAME);
}

bool command_enable_event(struct request *request, struct error *error)
{
	struct channel *channel;
	const char *pattern;

	if (!request_required_text(request, "pattern", &pattern, error) ||
	    !check_pattern(pattern, error) || !(channel = request_channel(request, error)) ||
	    !request_answer(request, "channel", json_string(channel->config.name), error))
		return false;

	struct rule **link = &channel->rules;
	for (; *link; link = &(*link)->next)
		if (!strcmp((*link)->pattern, pattern))
			return fail(error, "rule-exists", "channel %s already records '%s'",
				    channel->config.name, pattern);
	if (channel->rule_count == MAX_RULES)
		return fail(error, "usage", "a channel has at most %d rules", MAX_RULES);

	struct rule *rule = calloc(1, sizeof(*rule) + strlen(pattern) + 1);
	if (!rule)
		return fail_memory(error);
	rule->enabled = true;
	memcpy(rule->pattern, pattern, strlen(pattern) + 1);
	*link = rule;
	if (!request_publish(request, error)) {
		free(TAKE(*link, NULL));
		return false;
	}
	channel->rule_count++;
	return true;
}

bool command_disable_event(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'disable-event' is not built yet");
}

bool command_list_events(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'list-events' is not built yet");
}

bool command_track(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'track' is not built yet");
}

bool command_untrack(struct request *request, struct error *error)
{
	(void)request;
	return fail(error, "unsupported", "'untrack' is not built yet");
}
