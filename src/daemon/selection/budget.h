/* Fitting a channel's rings into the memory that there is. Any thread. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "control/buffer_plan.h"
#include "drain/channel.h"

/*
 * Sets the sizes and the numbers of CPUs in `config`, or refuses with the arithmetic. `rundir` is
 * null for buffers that are in the kernel's own memory.
 */
bool budget_fit(const char *rundir, struct buffer_wishes wishes, struct channel_config *config,
		json_t *warnings, struct error *error);
