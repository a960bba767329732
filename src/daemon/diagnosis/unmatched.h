/* Sentences about rules that did not do what they were meant to. Call with the daemon's lock. */
#pragma once

#include "daemon/session.h"

/* The events to which a rule's filter cannot apply. */
void explain_misfits(json_t *warnings, const struct rule *rule, const struct finding *finding);

/* Whether all that a channel holds must be libfurrow's descriptions of processes. */
bool has_only_own_events(const struct diagnosis *diagnosis, const struct channel *channel);

/* Every enabled rule that fell short. `has_events` has an entry for each channel. */
void explain_rules(json_t *warnings, const struct session *session, const bool *has_events);
