/* Makes, or takes over, the files that a recorder works with. A command's thread. */
#pragma once

#include "daemon/recorder.h"
#include "daemon/recording.h"

/* For zeroed memory, before the recorder's thread runs. The caller frees it even on failure. */
bool recording_open(struct recording *recording, const struct recorder_options *options,
		    _Atomic uint64_t *heartbeat, struct error *error);

bool recording_add_channel(struct recording *recording, const struct channel_config *config,
			   struct error *error);
