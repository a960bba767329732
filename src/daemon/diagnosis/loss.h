/* What became of a channel's events, and the options that would help. Any thread. */
#pragma once

#include "daemon/session.h"

/* As a summary has it in `lost_by_cause`. */
const char *loss_key(enum loss cause);

void explain_losses(json_t *warnings, const struct session *session, const struct channel *channel,
		    const struct tally *tally);
