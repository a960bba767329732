/* Contexts, from LTTng's numbers to furrow's names. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>

#include "control/saved_names.h"
#include "lttng/ctl/ask.h"
#include "shm/context.h"

#define RAW_PREFIX "perf:thread:raw:r"

static const char *const names[] = {
	[LTTNG_EVENT_CONTEXT_PID] = "pid",
	[LTTNG_EVENT_CONTEXT_TID] = "tid",
	[LTTNG_EVENT_CONTEXT_PPID] = "ppid",
	[LTTNG_EVENT_CONTEXT_UID] = "uid",
	[LTTNG_EVENT_CONTEXT_GID] = "gid",
	[LTTNG_EVENT_CONTEXT_PROCNAME] = "procname",
	[LTTNG_EVENT_CONTEXT_VPID] = "vpid",
	[LTTNG_EVENT_CONTEXT_VTID] = "vtid",
	[LTTNG_EVENT_CONTEXT_PTHREAD_ID] = "pthread_id",
	[LTTNG_EVENT_CONTEXT_IP] = "ip",
	[LTTNG_EVENT_CONTEXT_CALLSTACK_USER] = "callstack",
	[LTTNG_EVENT_CONTEXT_CGROUP_NS] = "cgroup_ns",
	[LTTNG_EVENT_CONTEXT_IPC_NS] = "ipc_ns",
	[LTTNG_EVENT_CONTEXT_MNT_NS] = "mnt_ns",
	[LTTNG_EVENT_CONTEXT_NET_NS] = "net_ns",
	[LTTNG_EVENT_CONTEXT_PID_NS] = "pid_ns",
	[LTTNG_EVENT_CONTEXT_USER_NS] = "user_ns",
	[LTTNG_EVENT_CONTEXT_UTS_NS] = "uts_ns",
	[LTTNG_EVENT_CONTEXT_VUID] = "vuid",
	[LTTNG_EVENT_CONTEXT_VEUID] = "veuid",
	[LTTNG_EVENT_CONTEXT_VSUID] = "vsuid",
	[LTTNG_EVENT_CONTEXT_VGID] = "vgid",
	[LTTNG_EVENT_CONTEXT_VEGID] = "vegid",
	[LTTNG_EVENT_CONTEXT_VSGID] = "vsgid",
	[LTTNG_EVENT_CONTEXT_TIME_NS] = "time_ns",
};

/* The numbers choose the counter. The name only chooses among its aliases. */
static const char *counter_name(const struct lttng_event_perf_counter_ctx *counter,
				struct saved_context *room)
{
	const char *found = NULL;

	if (!IS_TERMINATED(counter->name))
		return NULL;
	if (counter->type == PERF_TYPE_RAW) {
		*room = saved_context_of_perf_field(counter->name);
		if (strncmp(room->text, RAW_PREFIX, strlen(RAW_PREFIX)) != 0 ||
		    strtoull(room->text + strlen(RAW_PREFIX), NULL, 16) != counter->config)
			snprintf(room->text, sizeof(room->text), RAW_PREFIX "%" PRIx64 ":%s",
				 counter->config, counter->name);
		return room->text;
	}
	for (const struct context_type *type = context_types; type->field.name; type++)
		if (type->source == CONTEXT_COUNTER && type->counter.type == counter->type &&
		    type->counter.config == counter->config &&
		    (!found || !strcmp(saved_perf_field(type->field.name).text, counter->name)))
			found = type->field.name;
	return found;
}

int lttng_add_context(struct lttng_handle *handle, struct lttng_event_context *context,
		      const char *event_name, const char *channel_name)
{
	const int status = context ? check_handle(handle) : -LTTNG_ERR_INVALID;
	struct saved_context room;
	const char *name = NULL;

	(void)event_name;
	if (status)
		return status;
	if (context->ctx == LTTNG_EVENT_CONTEXT_PERF_THREAD_COUNTER)
		name = counter_name(&context->u.perf_counter, &room);
	else if ((size_t)context->ctx < COUNT_OF(names))
		name = names[context->ctx];
	if (!name)
		return is_kernel(handle) ? -LTTNG_ERR_KERN_CONTEXT_UNAVAILABLE
					 : -LTTNG_ERR_UST_CONTEXT_INVAL;

	const int added = ask(NULL, "add-context", handle->session_name, "{ss* s[s] ss*}", "domain",
			      domain_name(handle->domain.type), "contexts", name, "channel",
			      unless_empty(channel_name));
	/* LTTng takes a kernel context twice. */
	return added == -LTTNG_ERR_KERN_CONTEXT_FAIL ? 0 : added;
}
