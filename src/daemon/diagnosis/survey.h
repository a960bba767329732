/*
 * Holds a session's rules against the events of the programs that run while it is active, and keeps
 * what each rule meets. Call with the daemon's lock.
 */
#pragma once

#include "daemon/diagnosis/apps.h"
#include "daemon/request.h"

enum {
	MAX_EXPLAINED_RULES = 64
};

/* Does nothing unless the session is being watched. */
void survey_app(struct session *session, const struct app *app);

/* Programs that have ended must not count for a rule that comes after them. */
void survey_before_widening(struct daemon *daemon, struct session *session);

/* Programs that run now must count for the rules and tracked values that there are now. */
void survey_before_narrowing(struct daemon *daemon, struct session *session);

/* Warns if a running program shows that the rule's filter cannot apply. */
void survey_check_filter(struct request *request, const struct rule *rule);
