/* Sets up a session with both domains through liblttng-ctl, and leaves it without starting it. */
#include <lttng/lttng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition)

static void check(int holds, const char *text)
{
	if (holds)
		return;
	fprintf(stderr, "not true: %s\n", text);
	exit(1);
}

/* Frees the list. */
static int has(int count, struct lttng_event **events, const char *name, enum lttng_event_type type)
{
	int found = 0;

	for (int i = 0; i < count; i++)
		found |= !strcmp((*events)[i].name, name) && (*events)[i].type == type;
	free(*events);
	return found;
}

static struct lttng_handle *with_channel(struct lttng_domain domain)
{
	struct lttng_handle *handle = lttng_create_handle("s", &domain);
	struct lttng_channel *channel = lttng_channel_create(&domain), *listed;

	CHECK(handle && channel);
	snprintf(channel->name, sizeof(channel->name), "ros2");
	channel->attr.subbuf_size = 32768;
	channel->attr.read_timer_interval = 200;
	channel->attr.output = LTTNG_EVENT_MMAP;
	CHECK(lttng_enable_channel(handle, channel) == 0);
	CHECK(lttng_list_channels(handle, &listed) == 1);
	free(listed);
	lttng_channel_destroy(channel);
	return handle;
}

int main(void)
{
	struct lttng_event tracepoint = { .type = LTTNG_EVENT_TRACEPOINT, .name = "sched_switch" };
	struct lttng_event call = { .type = LTTNG_EVENT_SYSCALL, .name = "openat" };
	struct lttng_event all = { .type = LTTNG_EVENT_ALL }, *events;
	struct lttng_event_context tid = { .ctx = LTTNG_EVENT_CONTEXT_TID };
	struct lttng_event_context ip = { .ctx = LTTNG_EVENT_CONTEXT_IP };
	struct lttng_domain *domains;

	CHECK(lttng_create_session("s", NULL) == 0);
	lttng_destroy_handle(with_channel((struct lttng_domain){
		.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID }));

	struct lttng_handle *kernel = with_channel((struct lttng_domain){
		.type = LTTNG_DOMAIN_KERNEL, .buf_type = LTTNG_BUFFER_GLOBAL });
	CHECK(lttng_enable_event(kernel, &tracepoint, "ros2") == 0);
	CHECK(lttng_enable_event(kernel, &tracepoint, "ros2") == -LTTNG_ERR_KERN_EVENT_EXIST);
	CHECK(lttng_enable_event(kernel, &call, "ros2") == 0);
	CHECK(lttng_disable_event_ext(kernel, &call, "ros2", NULL) == 0);
	CHECK(lttng_enable_event(kernel, &all, "ros2") == 0);
	CHECK(lttng_enable_event(kernel, &all, "ros2") == -LTTNG_ERR_KERN_EVENT_EXIST);
	CHECK(lttng_add_context(kernel, &tid, NULL, "ros2") == 0);
	CHECK(lttng_add_context(kernel, &ip, NULL, "ros2") == -LTTNG_ERR_KERN_CONTEXT_UNAVAILABLE);
	CHECK(lttng_disable_channel(kernel, "none") == -LTTNG_ERR_KERN_CHAN_NOT_FOUND);
	CHECK(has(lttng_list_events(kernel, "ros2", &events), &events, call.name, call.type));
	CHECK(has(lttng_list_tracepoints(kernel, &events), &events, tracepoint.name,
		  tracepoint.type));
	CHECK(has(lttng_list_syscalls(&events), &events, call.name, call.type));
	CHECK(lttng_list_domains("s", &domains) == 2 && domains[0].type == LTTNG_DOMAIN_KERNEL);
	free(domains);
	lttng_destroy_handle(kernel);
	return 0;
}
