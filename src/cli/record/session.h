/* The one session of a `record` command's daemon. */
#pragma once

#include <sys/types.h>

#include "cli/command.h"

/* Null stands for the default. */
struct session_plan {
	const char *output;
	json_t *patterns, *filter, *subbuf_size, *num_subbuf;
	unsigned helpers; /* A set of enum helper_id. */
	bool kernel, system_wide;
};

bool session_create(struct call *call, const struct session_plan *plan, struct error *error);

/* `command` is the process that the kernel follows. */
bool session_start(struct call *call, const struct session_plan *plan, pid_t command,
		   struct error *error);

/* Returns the daemon's reply, which the caller owns. */
json_t *session_destroy(struct call *call, const struct session_plan *plan, struct error *error);

/* Whether no user-space event was recorded or lost, apart from those about symbols. */
bool session_is_empty(const json_t *summary);
