#include "lttng/ctl/kernel.h"

#include <stdio.h>

#include "control/location.h"
#include "control/rule_types.h"

static const enum lttng_event_type numbers[RULE_TYPE_COUNT] = {
	[RULE_TRACEPOINT] = LTTNG_EVENT_TRACEPOINT,
	[RULE_SYSCALL] = LTTNG_EVENT_SYSCALL,
	[RULE_PROBE] = LTTNG_EVENT_PROBE,
	[RULE_FUNCTION] = LTTNG_EVENT_FUNCTION,
	[RULE_USERSPACE_PROBE] = LTTNG_EVENT_USERSPACE_PROBE,
};

/* Negative for LTTNG_EVENT_ALL, and for what is no type. */
static int type_of(const struct lttng_event *event)
{
	for (int type = 0; type < RULE_TYPE_COUNT; type++)
		if (numbers[type] == event->type)
			return type;
	return -1;
}

static int enable(const struct lttng_handle *handle, const struct lttng_event *event, int type,
		  const char *channel, const char *filter)
{
	const struct lttng_event_probe_attr *probe = &event->attr.probe;
	AUTO_JSON json_t *location = NULL;

	if (type >= RULE_PROBE) {
		if (!IS_TERMINATED(probe->symbol_name) || (!probe->addr && !*probe->symbol_name))
			return -LTTNG_ERR_INVALID;
		location = location_of_kernel(probe->addr ? "" : probe->symbol_name,
					      probe->addr ?: probe->offset);
		if (!location)
			return -LTTNG_ERR_INVALID;
	}
	return ask(NULL, "enable-event", handle->session_name, "{ss ss ss sO* ss* ss*}", "domain",
		   "kernel", "type", rule_types[type].name, "pattern",
		   unless_empty(event->name) ?: "*", "location", location, "channel",
		   unless_empty(channel), "filter", filter);
}

int kernel_enable_event(const struct lttng_handle *handle, const struct lttng_event *event,
			const char *channel, const char *filter)
{
	const int type = type_of(event);

	if (event->type != LTTNG_EVENT_ALL)
		return type < 0 || type == RULE_USERSPACE_PROBE
			       ? -LTTNG_ERR_KERN_EVENT_ENOSYS
			       : enable(handle, event, type, channel, filter);

	/* A name may be of either kind, and either rule may be there already. */
	const int first = enable(handle, event, RULE_TRACEPOINT, channel, filter);
	if (first && first != -LTTNG_ERR_KERN_EVENT_EXIST && first != -LTTNG_ERR_KERN_ENABLE_FAIL)
		return first;

	const int second = enable(handle, event, RULE_SYSCALL, channel, filter);
	return second == -LTTNG_ERR_KERN_EVENT_EXIST || second == -LTTNG_ERR_KERN_ENABLE_FAIL
		       ? (first == -LTTNG_ERR_KERN_ENABLE_FAIL ? second : first)
		       : second;
}

int kernel_disable_event(const struct lttng_handle *handle, const struct lttng_event *event,
			 const char *channel)
{
	const int type = type_of(event);

	if (type < 0 && event->type != LTTNG_EVENT_ALL)
		return -LTTNG_ERR_KERN_EVENT_ENOSYS;
	return ask(NULL, "disable-event", handle->session_name, "{ss ss* ss* sb ss*}", "domain",
		   "kernel", "type", type < 0 ? NULL : rule_types[type].name, "pattern",
		   unless_empty(event->name), "all", !*event->name, "channel",
		   unless_empty(channel));
}

void kernel_read_rule(const json_t *rule, struct lttng_event *event)
{
	const int type = rule_type_of(rule);
	struct kernel_location location;
	struct error ignored;

	event->type = numbers[type];
	if ((type != RULE_PROBE && type != RULE_FUNCTION) ||
	    !location_parse_kernel(member_text(rule, "location"), &location, &ignored))
		return;
	(void)COPY_TEXT(event->attr.probe.symbol_name, location.symbol);
	*(*location.symbol ? &event->attr.probe.offset : &event->attr.probe.addr) = location.offset;
}

int kernel_list_events(bool syscalls, struct lttng_event **events)
{
	AUTO_JSON json_t *reply = NULL;
	const int status = ask(&reply, "list-events", NULL, "{ss sb}", "domain", "kernel",
			       "syscalls", syscalls);
	const json_t *list = json_object_get(reply, "events");
	const size_t count = json_array_size(list);

	*events = NULL;
	if (!count)
		return status;
	*events = calloc(count, sizeof(**events));
	if (!*events)
		return -LTTNG_ERR_NOMEM;
	for (size_t i = 0; i < count; i++) {
		struct lttng_event *event = *events + i;

		(void)COPY_TEXT(event->name, member_text(json_array_get(list, i), "name"));
		event->type = syscalls ? LTTNG_EVENT_SYSCALL : LTTNG_EVENT_TRACEPOINT;
		event->enabled = -1;
		if (syscalls)
			event->flags = sizeof(long) == 8 ? LTTNG_EVENT_FLAG_SYSCALL_64
							 : LTTNG_EVENT_FLAG_SYSCALL_32;
	}
	return (int)count;
}
