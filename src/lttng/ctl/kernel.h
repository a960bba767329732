/* Rules and lists of the kernel domain, for calls whose arguments have been checked. */
#pragma once

#include "lttng/ctl/ask.h"

int kernel_enable_event(const struct lttng_handle *handle, const struct lttng_event *event,
			const char *channel, const char *filter);
int kernel_disable_event(const struct lttng_handle *handle, const struct lttng_event *event,
			 const char *channel);

/* Fills in the type of a listed rule, and the place of a probe. */
void kernel_read_rule(const json_t *rule, struct lttng_event *event);

int kernel_list_events(bool syscalls, struct lttng_event **events);
