/*
 * Tells a session's recorder what its kernel channels want. Call with the session to yourself, and
 * without the daemon's lock.
 */
#pragma once

#include "daemon/session.h"

/* After a refusal, some channels may have the new wish: undo the change, and call again. */
bool kernel_wishes_send(const struct session *session, struct error *error);

/* For an adopted session. Disables the rules that cannot go on, and notes that for its owner. */
void kernel_wishes_resume(struct session *session);
