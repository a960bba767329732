/* Rules, which LTTng calls events too. */
#include <stdio.h>

#include "lttng/ctl/kernel.h"

/* What `extended` of a listed rule points to. It lies in the allocation of the list. */
struct extension {
	const char *filter;
	const char *exclusions; /* One after the other, each with its terminator. */
	size_t exclusion_count;
};

struct lttng_event *lttng_event_create(void)
{
	return calloc(1, sizeof(struct lttng_event));
}

void lttng_event_destroy(struct lttng_event *event)
{
	free(event);
}

static int check_event(const struct lttng_handle *handle, const struct lttng_event *event)
{
	const int status = event ? check_handle(handle) : -LTTNG_ERR_INVALID;

	if (status)
		return status;
	if (!IS_TERMINATED(event->name) ||
	    (unsigned)event->loglevel_type > LTTNG_EVENT_LOGLEVEL_SINGLE ||
	    (!is_kernel(handle) && event->type != LTTNG_EVENT_ALL &&
	     event->type != LTTNG_EVENT_TRACEPOINT))
		return -LTTNG_ERR_INVALID;
	return 0;
}

/* The channel that a first rule makes has the buffers that the handle asks for. */
static int prepare_channel(const struct lttng_handle *handle, const char *name)
{
	AUTO_JSON json_t *session = NULL;

	if (handle->domain.buf_type != LTTNG_BUFFER_PER_PID || logging_domain(handle->domain.type))
		return 0;

	int status = ask_description(&session, handle->session_name);
	if (status || control_first_user_channel(session))
		return status;
	status = ask(NULL, "enable-channel", handle->session_name, "{ss ss}", "channel",
		     name ?: DEFAULT_CHANNEL, "buffers", "pid");
	return status == -LTTNG_ERR_UST_CHAN_EXIST ? 0 : status;
}

int lttng_enable_event_with_exclusions(struct lttng_handle *handle, struct lttng_event *event,
				       const char *channel_name, const char *filter,
				       int exclusion_count, char **exclusions)
{
	AUTO_JSON json_t *excluded = json_array();
	int status = check_event(handle, event);

	if (status)
		return status;
	if (exclusion_count < 0 || (exclusion_count && !exclusions) || (filter && !*filter))
		return -LTTNG_ERR_INVALID;
	if (is_kernel(handle))
		return exclusion_count ? -LTTNG_ERR_INVALID
				       : kernel_enable_event(handle, event, channel_name, filter);
	for (int i = 0; i < exclusion_count; i++)
		if (json_array_append_new(excluded, json_string(exclusions[i])))
			return -LTTNG_ERR_INVALID;
	status = prepare_channel(handle, unless_empty(channel_name));
	if (status)
		return status;

	const bool levelled = event->loglevel_type != LTTNG_EVENT_LOGLEVEL_ALL;
	AUTO_JSON json_t *level = levelled ? json_integer(event->loglevel) : NULL;
	if (!excluded || (levelled && !level))
		return -LTTNG_ERR_NOMEM;
	return ask(NULL, "enable-event", handle->session_name, "{ss* ss ss* ss* sO sO* sb}",
		   "domain", logging_domain(handle->domain.type), "pattern",
		   unless_empty(event->name) ?: "*", "channel", unless_empty(channel_name),
		   "filter", filter, "exclusions", excluded, "level", level, "level_only",
		   event->loglevel_type == LTTNG_EVENT_LOGLEVEL_SINGLE);
}

int lttng_enable_event_with_filter(struct lttng_handle *handle, struct lttng_event *event,
				   const char *channel_name, const char *filter)
{
	return lttng_enable_event_with_exclusions(handle, event, channel_name, filter, 0, NULL);
}

int lttng_enable_event(struct lttng_handle *handle, struct lttng_event *event,
		       const char *channel_name)
{
	return lttng_enable_event_with_exclusions(handle, event, channel_name, NULL, 0, NULL);
}

int lttng_disable_event(struct lttng_handle *handle, const char *name, const char *channel_name)
{
	return check_handle(handle)
		       ?: ask(NULL, "disable-event", handle->session_name, "{ss* ss* sb ss*}",
			      "domain", domain_name(handle->domain.type), "pattern",
			      unless_empty(name), "all", !unless_empty(name), "channel",
			      unless_empty(channel_name));
}

int lttng_disable_event_ext(struct lttng_handle *handle, struct lttng_event *event,
			    const char *channel_name, const char *filter)
{
	(void)filter;
	return check_event(handle, event)
		       ?: is_kernel(handle)
			  ? kernel_disable_event(handle, event, channel_name)
			  : lttng_disable_event(handle, event->name, channel_name);
}

static size_t size_of_texts(const json_t *rule)
{
	size_t i, size = strlen(member_text(rule, "filter")) + 1;
	const json_t *name;

	json_array_foreach(json_object_get(rule, "exclusions"), i, name)
		size += json_string_length(name) + 1;
	return size;
}

/* Puts the rule's texts at `room`, and returns their end. */
static char *read_rule(const json_t *rule, struct lttng_event *event, struct extension *extension,
		       char *room)
{
	const json_t *exclusions = json_object_get(rule, "exclusions"), *name;
	const char *filter = member_text(rule, "filter");
	size_t i;

	(void)COPY_TEXT(event->name, member_text(rule, "pattern"));
	event->enabled = member_flag(rule, "enabled");
	event->loglevel = -1;
	kernel_read_rule(rule, event);
	if (json_is_integer(json_object_get(rule, "level"))) {
		event->loglevel = (int)member_number(rule, "level");
		event->loglevel_type = member_flag(rule, "level_only") ? LTTNG_EVENT_LOGLEVEL_SINGLE
								       : LTTNG_EVENT_LOGLEVEL_RANGE;
	}
	event->filter = *filter != '\0';
	event->exclusion = json_array_size(exclusions) > 0;
	event->extended.ptr = extension;
	extension->filter = *filter ? room : NULL;
	extension->exclusions = room = stpcpy(room, filter) + 1;
	extension->exclusion_count = json_array_size(exclusions);
	json_array_foreach(exclusions, i, name)
		room = stpcpy(room, json_string_value(name) ?: "") + 1;
	return room;
}

static int list_rules(const json_t *rules, struct lttng_event **events)
{
	const size_t count = json_array_size(rules);
	size_t size = count * (sizeof(**events) + sizeof(struct extension));

	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++)
		size += size_of_texts(json_array_get(rules, i));
	*events = calloc(1, size);
	if (!*events)
		return -LTTNG_ERR_NOMEM;

	struct extension *extensions = (void *)(*events + count);
	char *room = (char *)(extensions + count);
	for (size_t i = 0; i < count; i++)
		room = read_rule(json_array_get(rules, i), *events + i, extensions + i, room);
	return (int)count;
}

int lttng_list_events(struct lttng_handle *handle, const char *channel_name,
		      struct lttng_event **events)
{
	AUTO_JSON json_t *session = NULL;
	const json_t *channel;
	size_t i;

	if (!channel_name || !events)
		return -LTTNG_ERR_INVALID;
	*events = NULL;

	const int status = check_handle(handle) ?: ask_description(&session, handle->session_name);
	if (status)
		return status;

	/* A logging domain has one channel, whatever the caller names. */
	const char *domain = logging_domain(handle->domain.type);
	if (domain) {
		json_array_foreach(json_object_get(session, "channels"), i, channel)
			if (!strcmp(member_text(channel, "domain"), domain))
				return list_rules(json_object_get(channel, "rules"), events);
		return 0;
	}
	channel = control_find_channel(session, is_kernel(handle), channel_name);
	if (!channel)
		return is_kernel(handle) ? -LTTNG_ERR_KERN_CHAN_NOT_FOUND
					 : -LTTNG_ERR_UST_CHAN_NOT_FOUND;
	return list_rules(json_object_get(channel, "rules"), events);
}

int lttng_event_get_filter_expression(struct lttng_event *event, const char **filter)
{
	if (!event || !filter)
		return -LTTNG_ERR_INVALID;

	const struct extension *extension = event->extended.ptr;
	*filter = extension ? extension->filter : NULL;
	return 0;
}

int lttng_event_get_exclusion_name_count(struct lttng_event *event)
{
	if (!event)
		return -LTTNG_ERR_INVALID;

	const struct extension *extension = event->extended.ptr;
	return extension ? (int)extension->exclusion_count : 0;
}

int lttng_event_get_exclusion_name(struct lttng_event *event, size_t index, const char **name)
{
	const struct extension *extension = event ? event->extended.ptr : NULL;

	if (!extension || !name || index >= extension->exclusion_count)
		return -LTTNG_ERR_INVALID;
	for (*name = extension->exclusions; index; index--)
		*name += strlen(*name) + 1;
	return 0;
}
