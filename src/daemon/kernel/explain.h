/* Why a kernel channel recorded less than was meant. Call with the daemon's lock. */
#pragma once

#include "daemon/request.h"

/* Notes in its finding where a rule's filter cannot apply. For a rule that nobody else has yet. */
void kernel_examine_filter(struct rule *rule);

/* About a channel that has neither recorded nor lost an event. */
void kernel_explain_empty(json_t *warnings, const struct session *session,
			  const struct channel *channel);
