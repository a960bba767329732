/* A channel's settings, as requests give them and descriptions show them. Any thread. */
#pragma once

#include "daemon/request.h"
#include "daemon/selection/budget.h"

/* All of a channel but its name and id, with the sizes still to be fitted. */
struct settings {
	struct channel_config config;
	struct buffer_wishes wishes;
	uint32_t syscall_buffers;
};

struct settings settings_default(const struct request *request);

/* Whether the request has any setting. */
bool settings_given(const struct request *request);
bool settings_from_request(struct request *request, struct settings *settings, struct error *error);

json_t *settings_describe(const struct channel_config *config);
