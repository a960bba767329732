/* Sentences about rules that did not do what they were meant to. Call with the daemon's lock. */
#pragma once

#include "daemon/session.h"

/* The events to which a rule's filter cannot apply. */
void explain_misfits(json_t *warnings, const struct rule *rule, const struct finding *finding);

/* Every enabled rule that fell short. `has_events` has an entry for each channel. */
void explain_rules(json_t *warnings, const struct session *session, const bool *has_events);
