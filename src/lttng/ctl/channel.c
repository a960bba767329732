/* Channels and their settings. */
#include <stdio.h>

#include "lttng/ctl/ask.h"

/* LTTng's defaults: a program that changes one size counts on the other. */
enum {
	PER_USER_SUBBUF = 512 << 10,
	PER_PROCESS_SUBBUF = 16 << 10,
	KERNEL_SUBBUF = 1 << 20,
	SUBBUF_COUNT = 4,
	MONITOR_US = 1000000,
};

/* What `attr.extended` points to. */
struct extension {
	uint64_t discarded;
	uint64_t lost_packets;
	uint64_t monitor_timer;
	int64_t blocking_timeout;
};

static const struct extension default_extension = { .monitor_timer = MONITOR_US };

static struct extension *extension_of(const struct lttng_channel *channel)
{
	return channel ? channel->attr.extended.ptr : NULL;
}

static uint64_t default_subbuf(const struct lttng_domain *domain)
{
	if (domain->type == LTTNG_DOMAIN_KERNEL)
		return KERNEL_SUBBUF;
	return domain->buf_type == LTTNG_BUFFER_PER_UID ? PER_USER_SUBBUF : PER_PROCESS_SUBBUF;
}

void lttng_channel_set_default_attr(struct lttng_domain *domain, struct lttng_channel_attr *attr)
{
	if (!domain || !attr)
		return;

	struct extension *extension = attr->extended.ptr;
	*attr = (struct lttng_channel_attr){
		.overwrite = -1,
		.subbuf_size = default_subbuf(domain),
		.num_subbuf = SUBBUF_COUNT,
		.output =
			domain->type == LTTNG_DOMAIN_KERNEL ? LTTNG_EVENT_SPLICE : LTTNG_EVENT_MMAP,
		.extended.ptr = extension,
	};
	if (extension)
		*extension = default_extension;
}

struct lttng_channel *lttng_channel_create(struct lttng_domain *domain)
{
	if (!domain)
		return NULL;

	const bool global = domain->buf_type == LTTNG_BUFFER_GLOBAL;
	if (domain->type != (global ? LTTNG_DOMAIN_KERNEL : LTTNG_DOMAIN_UST))
		return NULL;

	struct lttng_channel *channel = calloc(1, sizeof(*channel) + sizeof(struct extension));
	if (!channel)
		return NULL;
	channel->attr.extended.ptr = channel + 1;
	lttng_channel_set_default_attr(domain, &channel->attr);
	return channel;
}

void lttng_channel_destroy(struct lttng_channel *channel)
{
	free(channel);
}

int lttng_enable_channel(struct lttng_handle *handle, struct lttng_channel *channel)
{
	int status =
		channel && IS_TERMINATED(channel->name) ? check_handle(handle) : -LTTNG_ERR_INVALID;
	if (status)
		return status;

	const struct extension *extension = extension_of(channel) ?: &default_extension;
	const struct lttng_channel_attr *attr = &channel->attr;
	const char *name = unless_empty(channel->name) ?: DEFAULT_CHANNEL;
	const enum lttng_buffer_type owner = handle->domain.buf_type;
	const char *domain = is_kernel(handle) ? "kernel" : NULL;

	/* The kernel has one kind of buffers, whatever the handle says. */
	if (!domain && owner != LTTNG_BUFFER_PER_UID && owner != LTTNG_BUFFER_PER_PID)
		return -LTTNG_ERR_BUFFER_NOT_SUPPORTED;
	status = ask(NULL, "enable-channel", handle->session_name,
		     "{ss ss* ss* so* sb sI sI sI sI sI sI sI sI}", "channel", name, "domain",
		     domain, "buffers",
		     domain			     ? NULL
		     : owner == LTTNG_BUFFER_PER_PID ? "pid"
						     : "uid",
		     "overwrite", attr->overwrite < 0 ? NULL : json_boolean(attr->overwrite),
		     "shrink",
		     attr->subbuf_size == default_subbuf(&handle->domain) &&
			     attr->num_subbuf == SUBBUF_COUNT,
		     "subbuf_size", (json_int_t)attr->subbuf_size, "num_subbuf",
		     (json_int_t)attr->num_subbuf, "switch_timer",
		     (json_int_t)attr->switch_timer_interval, "read_timer",
		     (json_int_t)attr->read_timer_interval, "tracefile_size",
		     (json_int_t)attr->tracefile_size, "tracefile_count",
		     (json_int_t)attr->tracefile_count, "monitor_timer",
		     (json_int_t)extension->monitor_timer, "blocking_timeout",
		     (json_int_t)extension->blocking_timeout);
	if (status != -LTTNG_ERR_UST_CHAN_EXIST && status != -LTTNG_ERR_KERN_CHAN_EXIST)
		return status;
	return ask(NULL, "enable-channel", handle->session_name, "{ss ss*}", "channel", name,
		   "domain", domain);
}

int lttng_disable_channel(struct lttng_handle *handle, const char *name)
{
	return check_handle(handle)
		       ?: ask(NULL, "disable-channel", handle->session_name, "{ss ss*}", "channel",
			      name, "domain", is_kernel(handle) ? "kernel" : NULL);
}

static void read_channel(const json_t *from, struct lttng_channel *channel,
			 struct extension *extension)
{
	(void)COPY_TEXT(channel->name, member_text(from, "name"));
	channel->enabled = member_flag(from, "enabled");
	channel->attr = (struct lttng_channel_attr){
		.overwrite = member_flag(from, "overwrite"),
		.subbuf_size = (uint64_t)member_number(from, "subbuf_size"),
		.num_subbuf = (uint64_t)member_number(from, "num_subbuf"),
		.switch_timer_interval =
			(unsigned)SMALLER(member_number(from, "switch_timer"), UINT_MAX),
		.read_timer_interval =
			(unsigned)SMALLER(member_number(from, "read_timer"), UINT_MAX),
		.output = LTTNG_EVENT_MMAP,
		.tracefile_size = (uint64_t)member_number(from, "tracefile_size"),
		.tracefile_count = (uint64_t)member_number(from, "tracefile_count"),
		.extended.ptr = extension,
	};
	*extension = (struct extension){
		.discarded = (uint64_t)member_number(from, "lost"),
		.lost_packets = (uint64_t)member_number(from, "overwritten_blocks"),
		.monitor_timer = (uint64_t)member_number(from, "monitor_timer"),
		.blocking_timeout = member_number(from, "blocking_timeout"),
	};
}

int lttng_list_channels(struct lttng_handle *handle, struct lttng_channel **channels)
{
	AUTO_JSON json_t *reply = NULL;

	if (!channels)
		return -LTTNG_ERR_INVALID;
	*channels = NULL;

	const int status =
		check_handle(handle) ?: ask(&reply, "describe", handle->session_name, "{}");
	json_t *list = json_object_get(json_object_get(reply, "summary"), "channels");
	for (size_t i = json_array_size(list); i--;)
		if (control_is_kernel(json_array_get(list, i)) != is_kernel(handle))
			json_array_remove(list, i);

	const size_t count = json_array_size(list);
	if (!count)
		return status;
	*channels = calloc(count, sizeof(**channels) + sizeof(struct extension));
	if (!*channels)
		return -LTTNG_ERR_NOMEM;

	struct extension *extensions = (void *)(*channels + count);
	for (size_t i = 0; i < count; i++)
		read_channel(json_array_get(list, i), *channels + i, extensions + i);
	return (int)count;
}

int lttng_channel_get_discarded_event_count(struct lttng_channel *channel, uint64_t *count)
{
	if (!channel || !count)
		return -LTTNG_ERR_INVALID;
	*count = (extension_of(channel) ?: &default_extension)->discarded;
	return 0;
}

int lttng_channel_get_lost_packet_count(struct lttng_channel *channel, uint64_t *count)
{
	if (!channel || !count)
		return -LTTNG_ERR_INVALID;
	*count = (extension_of(channel) ?: &default_extension)->lost_packets;
	return 0;
}

int lttng_channel_get_monitor_timer_interval(struct lttng_channel *channel, uint64_t *interval)
{
	if (!extension_of(channel) || !interval)
		return -LTTNG_ERR_INVALID;
	*interval = extension_of(channel)->monitor_timer;
	return 0;
}

int lttng_channel_set_monitor_timer_interval(struct lttng_channel *channel, uint64_t interval)
{
	if (!extension_of(channel))
		return -LTTNG_ERR_INVALID;
	extension_of(channel)->monitor_timer = interval;
	return 0;
}

int lttng_channel_get_blocking_timeout(struct lttng_channel *channel, int64_t *timeout)
{
	if (!extension_of(channel) || !timeout)
		return -LTTNG_ERR_INVALID;
	*timeout = extension_of(channel)->blocking_timeout;
	return 0;
}

int lttng_channel_set_blocking_timeout(struct lttng_channel *channel, int64_t timeout)
{
	if (!extension_of(channel) || timeout < -1)
		return -LTTNG_ERR_INVALID;
	extension_of(channel)->blocking_timeout = timeout;
	return 0;
}
