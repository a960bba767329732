/* The warning that babeltrace2 prints about events or packets that the tracer lost. */
#pragma once

#include "cli/reading.h"

/* Appends it, without a newline. Names from the trace are as they are. */
void view_describe_loss(const struct reading *reading, const struct ctf_item *item,
			struct buffer *line);
